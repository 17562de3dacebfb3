// The answer to "why did it change?": what each value added to the change.

import { h } from "../../ui/dom.js";
import { rounded } from "../../ui/numbers.js";
import { capital, spoken } from "../../ui/plain.js";

const SHARE = "share of the change";

/** @param {object} result */
export function isWhy({ table }) {
  const names = table?.columns.map(({ name }) => name) ?? [];
  const [before, after] = [" before", " after"].map((end) => names.some((name) => name.endsWith(end)));
  return before && after && (names.includes(SHARE) || (names.length === 3 && names[2] === "change"));
}

/** @param {object} result One that `isWhy`. */
export function why({ answer, table }) {
  const at = (end) => table.columns.findIndex(({ name }) => name.endsWith(end));
  const { unit, name } = table.columns[at(" before")];
  const amount = (value) => (value === null ? "none" : rounded(Number(value), { unit }));
  const signed = (value) =>
    `${value > 0 ? "+" : ""}${rounded(Number(value), { unit: unit === "%" ? " points" : unit })}`;
  if (at(SHARE) < 0) {
    const [before, after, change] = table.rows[0];
    const tile = (label, text) => h("div", h("dt", label), h("dd", text));
    const tiles = [tile("Before", amount(before)), tile("After", amount(after)), tile("Change", signed(change))];
    return [h("p.answer-text", answer), h("dl.figures.why-totals", tiles)];
  }

  const labelAt = at(" before") - 1;
  const changes = table.rows.map((row) => Number(row[at("contribution")]));
  const [least, most] = [Math.min(0, ...changes), Math.max(0, ...changes)];
  const across = (value) => `${(100 * value) / (most - least || 1)}%`;
  const parts = (row) =>
    at("from the mix") > 0 &&
    h("p.hint", `Its own rate ${signed(row[at("from its rate")])}, its weight ${signed(row[at("from the mix")])}`);
  const line = (row, place) => {
    const change = changes[place];
    const style = { marginLeft: across(Math.min(change, 0) - least), width: across(Math.abs(change)) };
    return h(
      "tr",
      { class: place === 0 && "cause" },
      h("th", { scope: "row" }, String(row[labelAt] ?? "(blank)"), parts(row)),
      h("td.figure.minor", amount(row[at(" before")])),
      h("td.figure.minor", amount(row[at(" after")])),
      h("td.why-bar", { "aria-hidden": true }, h("span", { class: change < 0 ? "fall" : "rise", style })),
      h("td.figure", signed(change)),
      h("td.figure", rounded(Math.round(row[at(SHARE)]), { unit: "%" })),
    );
  };
  const dimension = spoken(table.columns[labelAt].name);
  const head = h(
    "tr",
    h("th", { scope: "col" }, capital(dimension)),
    ["Before", "After"].map((text) => h("th.figure.minor", { scope: "col" }, text)),
    h("td", { "aria-hidden": true }),
    ["Change", "Share"].map((text) => h("th.figure", { scope: "col" }, text)),
  );
  const label = `The change in ${name.replace(/ before$/, "")} by ${dimension}`;
  return [
    h("p.answer-text.short", String(table.rows[0][labelAt] ?? "(blank)")),
    h("p.answer-text", answer),
    h("div.sideways", h("table.why", { "aria-label": label }, h("thead", head), h("tbody", table.rows.map(line)))),
    h(
      "p.hint",
      "This shows where the change happened, not its cause. A share passes 100% where others moved the other way.",
    ),
  ];
}
