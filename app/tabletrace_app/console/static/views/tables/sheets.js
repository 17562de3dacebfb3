// The sheets of a table's workbook, each of which is a table too.

import { find } from "../../api/client.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { deferred } from "../../ui/states.js";
import { count } from "../../ui/wording.js";
import { sizeOf } from "./naming.js";

const AT_FIRST = 12;

/** @param {object} table @param {(sheet: object) => void} onPick */
export function sheets(table, onPick) {
  if (!table.siblings.length) return null;
  // Ids sort as they were made, which is the workbook's order.
  const ids = [table.id, ...table.siblings].toSorted();
  let most = AT_FIRST;
  const choice = (sheet) => {
    const attributes = { title: sizeOf(sheet), "aria-pressed": sheet === table, onclick: () => onPick(sheet) };
    return h("button.button", attributes, icon("table"), h("span", sheet.name));
  };
  const showAll = () => {
    most = Infinity;
    return choices.reload();
  };
  const choices = deferred(async () => {
    const shown = ids.filter((id, place) => place < most || id === table.id);
    const found = await Promise.all(shown.map((id) => (id === table.id ? table : find(`v1/tables/${id}`))));
    const rest = ids.length - shown.length;
    const more = rest > 0 && button(`${rest} more`, showAll, { kind: "quiet" });
    return h("div.row", found.filter(Boolean).map(choice), more);
  });
  const about = `This workbook has ${count(ids.length, "sheet")}. A question on one of them can use them all.`;
  return h("nav.sheets.stack.tight", { "aria-label": "Sheets" }, h("p.hint", about), choices);
}
