// Lists as tables, a page at a time, with filters that are kept in the address.

import { get } from "../api/client.js";
import { remember } from "../shell/router.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { input, select } from "./fields.js";
import { deferred, empty } from "./states.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {"main" | "figure" | "minor" | "actions"} Kind A narrow window leaves out a `minor` column.
 * @typedef {[header: string, cell: (item: any) => Child, ...kinds: Kind[]]} Column
 * @typedef {{name: string, label: string, choices?: [value: string, label: string][]}} Filter Without choices, words.
 */

const TYPING_MILLISECONDS = 250;
const SEARCHED_FROM = 9;
const FIRST_ROWS = 100;

/** @param {Column[]} columns @param {object[]} items @returns {HTMLElement & {add: (items: object[]) => void}} */
export function listTable(columns, items) {
  const heading = ([header, , ...kinds]) => h("th", { scope: "col", class: kinds }, h("span", header));
  const row = (item) =>
    h(
      "tr",
      columns.map(([, cell, ...kinds]) => h("td", { class: kinds }, cell(item))),
    );
  const body = h("tbody", items.map(row));
  const element = h("div.sideways", h("table.list", h("thead", h("tr", columns.map(heading))), body));
  return Object.assign(element, { add: (more) => body.append(...more.map(row)) });
}

/**
 * For items that are all at hand. A long list gets a search, and shows its first rows until more are asked for.
 * @param {string} label
 * @param {Column[]} columns
 * @param {object[]} items
 * @param {(item: any) => string} [wordsOf]
 * @returns {HTMLElement & {redraw: () => void}}
 */
export function searchedList(label, columns, items, wordsOf = JSON.stringify) {
  const holder = h("div");
  let most = FIRST_ROWS;
  const redraw = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = items.filter((item) => words.every((word) => wordsOf(item).toLowerCase().includes(word)));
    const showMore = () => {
      most += FIRST_ROWS;
      redraw();
    };
    const more = found.length > most && h("div.card-foot.centred", button("Show more", showMore));
    fill(
      holder,
      found.length ? listTable(columns, found.slice(0, most)) : h("p.card-foot.muted", "Nothing matches."),
      more,
    );
  };
  const search = input("", { type: "search", "aria-label": label, placeholder: label, oninput: redraw });
  redraw();
  return Object.assign(h("div", items.length >= SEARCHED_FROM && h("div.filters", search), holder), { redraw });
}

/**
 * @param {object} list
 * @param {string} list.path
 * @param {Column[]} list.columns
 * @param {Child} list.none Shown when there is nothing, and no filter is the reason.
 * @param {Filter[]} [list.filters]
 * @param {Record<string, string>} [list.query] The address's, from which the filters start.
 * @param {Record<string, string | number>} [list.fixed] Sent with every request.
 * @returns {HTMLElement & {reload: () => Promise<void>}}
 */
export function pagedList({ path, columns, none, filters = [], query = {}, fixed = {} }) {
  const chosen = Object.fromEntries(filters.map(({ name }) => [name, query[name] ?? ""]));
  const content = deferred(async () => {
    const asked = { ...chosen, ...fixed };
    let { items, next_cursor: cursor } = await get(path, asked);
    if (!items.length) {
      const isFiltered = Object.values(chosen).some(Boolean);
      return isFiltered ? empty("search", "Nothing matches", "Try other words, or fewer filters.") : none;
    }
    const table = listTable(columns, items);
    const showMore = async () => {
      ({ items, next_cursor: cursor } = await get(path, { ...asked, cursor }));
      table.add(items);
      if (!cursor) more.remove();
    };
    const more = cursor && h("div.card-foot.centred", button("Show more", showMore));
    return [table, more];
  });

  let typing;
  const control = ({ name, label, choices }) => {
    const oninput = (event) => {
      chosen[name] = event.target.value;
      remember(chosen);
      clearTimeout(typing);
      typing = setTimeout(content.reload, choices ? 0 : TYPING_MILLISECONDS);
    };
    if (choices) return select(choices, chosen[name], { "aria-label": label, oninput });
    return input(chosen[name], { type: "search", "aria-label": label, placeholder: label, maxlength: 200, oninput });
  };
  const bar = filters.length > 0 && h("div.filters", { role: "search" }, filters.map(control));
  return Object.assign(h("div", bar, content), { reload: content.reload });
}
