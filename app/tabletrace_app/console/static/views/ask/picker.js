// Choosing a table.

import { get } from "../../api/client.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { input } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { deferred, empty } from "../../ui/states.js";
import { sizeOf } from "../tables/naming.js";

const SHOWN = 30;

/** @param {object[]} tables @param {(table: object) => void} onPick */
export function tableTiles(tables, onPick) {
  const tile = (table) => {
    const words = h(
      "span",
      h("strong", table.name),
      table.workbook && h("span.muted", table.workbook),
      h("span.muted", sizeOf(table)),
    );
    return h(
      "button.card.tile",
      { type: "button", onclick: () => onPick(table) },
      h("span.emblem", icon("table")),
      words,
    );
  };
  return h("div.tiles", tables.map(tile));
}

/** @param {object[]} chosen These are not offered. @param {(table: object) => void} onPick */
export function openPicker(chosen, onPick) {
  const label = "Search tables";
  const words = input("", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    maxlength: 200,
    oninput: () => found.reload(),
  });
  const found = deferred(async () => {
    const { items, next_cursor } = await get("v1/tables", { q: words.value, limit: SHOWN });
    const others = items.filter((table) => !chosen.some(({ id }) => id === table.id));
    if (!others.length) return empty("table", "No other table", "Try other words, or upload a file.");
    return [
      tableTiles(others, onPick),
      next_cursor && h("p.hint", `These are the newest ${SHOWN}. Search for the others.`),
    ];
  });
  openDialog({ title: "Pick a table" }, words, found);
}
