// A plan's steps, and the table that each leaves.

import { h } from "../../ui/dom.js";
import { disclosure } from "../../ui/layout.js";
import { score } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";
import { count, label } from "../../ui/wording.js";

const LOOKS_NUMERIC = /^[-+$€£]?[\d.,]+%?$/;

const ARGUMENTS = {
  filter: ({ condition }) => condition,
  derive: ({ name, expression }) => `${name} = ${expression}`,
  select: ({ columns, distinct }) => `${distinct ? "distinct " : ""}${columns.join(", ")}`,
  group: ({ keys, aggregates }) =>
    aggregates.map(({ name, expression }) => `${name} = ${expression}`).join(", ") +
    (keys.length ? ` by ${keys.join(", ")}` : ""),
  rank: ({ by, limit, offset, partition }) =>
    by.map(({ expression, descending }) => `${expression} ${descending ? "descending" : "ascending"}`).join(", ") +
    (offset ? `, skip ${offset}` : "") +
    (limit ? `, keep ${limit}` : "") +
    (partition?.length ? `, within each ${partition.join(", ")}` : ""),
  shift: ({ direction, distance }) => `${distance ?? "all"} ${direction}`,
  join: ({ kind, right, on }) => `${kind} ${right} on ${on.map((key) => `${key.left} = ${key.right}`).join(" and ")}`,
  unpivot: ({ columns, name_column, value_column }) => `${columns.join(", ")} into ${name_column}, ${value_column}`,
};

function stepItem(step, number, note, ...more) {
  const text = ARGUMENTS[step.operator]?.(step) ?? JSON.stringify(step);
  const head = h(
    "div.row.apart",
    h("strong", label(step.operator), step.source && ` from ${step.source}`),
    note && h("span.hint", note),
  );
  return h("li", h("span.step-number", number), h("div.stack.tight", head, h("code", text), more));
}

/** @param {{steps: object[]}} plan */
export function planSteps(plan) {
  return h(
    "ol.steps",
    plan.steps.map((step, place) => stepItem(step, place + 1)),
  );
}

/** @param {object} traced A step of a trace or of an event. @param {number | string} number @param {string} [note] */
export function tracedStep({ step, row_count, preview, reward, error }, number, note) {
  const figures = [note, row_count !== null && count(row_count, "row"), reward !== null && `reward ${score(reward)}`];
  return stepItem(
    step,
    number,
    figures.filter(Boolean).join(" · "),
    error && notice("warn", `Refused: ${error}`),
    preview && state(preview),
  );
}

/** @param {object[]} steps Those that were refused or gone back on. */
export function discardedSteps(steps) {
  return (
    steps.length > 0 &&
    disclosure(count(steps.length, "discarded step"), () =>
      h(
        "ol.steps",
        steps.map((each) => tracedStep(each, "×")),
      ),
    )
  );
}

function state({ columns, rows, truncated }) {
  const kinds = columns.map((_, place) => rows.every((row) => LOOKS_NUMERIC.test(row[place] ?? "0")) && "figure");
  const table = h(
    "table",
    truncated && h("caption", "Only part of it is kept."),
    h(
      "thead",
      h(
        "tr",
        columns.map((name, place) => h("th", { scope: "col", class: kinds[place] }, name)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          "tr",
          row.map((cell, place) => h("td", { class: kinds[place] }, cell)),
        ),
      ),
    ),
  );
  return h("div.state", { role: "region", "aria-label": "The table after this step", tabindex: 0 }, table);
}
