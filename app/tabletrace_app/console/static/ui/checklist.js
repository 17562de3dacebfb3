// A list of things to tick, with a search where it is long.

import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { checkbox, input } from "./fields.js";
import { figure } from "./numbers.js";

const SEARCHED_FROM = 9;

/**
 * @param {string} label
 * @param {[value: string, label: string][]} choices
 * @param {string[]} [ticked]
 * @returns {{element: HTMLElement, values: () => string[]}}
 */
export function checklist(label, choices, ticked = []) {
  const boxes = choices.map(([value, text]) => ({ value, text, ...checkbox(text, ticked.includes(value)) }));
  const values = () => boxes.filter(({ box }) => box.checked).map(({ value }) => value);
  const tally = h("span.hint", { role: "status" });
  const recount = () => fill(tally, `${figure(values().length)} of ${figure(boxes.length)} chosen`);
  const tick = (checked) => () => {
    for (const { element, box } of boxes) if (!element.hidden) box.checked = checked;
    recount();
  };
  const oninput = ({ target }) => {
    for (const { element, text } of boxes) element.hidden = !text.toLowerCase().includes(target.value.toLowerCase());
  };
  const tools = h(
    "div.row",
    boxes.length >= SEARCHED_FROM &&
      input("", { type: "search", "aria-label": "Search", placeholder: "Search", oninput }),
    button("All", tick(true), { kind: "quiet" }),
    button("None", tick(false), { kind: "quiet" }),
    tally,
  );
  recount();
  const list = h(
    "div.checklist",
    { onchange: recount },
    boxes.map(({ element }) => element),
  );
  return { values, element: h("div.field", { role: "group", "aria-label": label }, h("strong", label), tools, list) };
}
