// A table's rows and types, under what the reader noted of them.

import { can } from "../../api/session.js";
import { tableGrid } from "../../grid/table-grid.js";
import { refresh } from "../../shell/router.js";
import { button, segments } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { input } from "../../ui/fields.js";
import { disclosure } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { count } from "../../ui/wording.js";
import { withHintLabels } from "./hints.js";
import { sizeOf } from "./naming.js";
import { openUpload } from "./upload.js";

const OPEN_NOTES = 3;
const CELLS = [
  { value: "written", label: "As written" },
  { value: "read", label: "As read" },
];

/** @param {object} table @param {{visibleRows: number}} look */
export function preview(table, { visibleRows }) {
  const holder = h("div");
  let grid;
  const show = (cells) => {
    grid = tableGrid(table, { written: cells === "written", visibleRows });
    fill(holder, grid.element);
  };
  const row = input("", {
    type: "number",
    min: 1,
    max: table.row_count,
    required: true,
    placeholder: "Go to row",
    "aria-label": "Go to row",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    grid.select(row.valueAsNumber - 1, 0, true);
  };
  const tools = h(
    "div.row",
    table.row_count > visibleRows && h("form.go-to", { onsubmit }, row),
    segments("Cells", CELLS, "written", show),
  );
  show("written");
  return [notes(table), h("div.toolbar", h("span.muted", sizeOf(table)), tools), holder];
}

function notes(table) {
  const all = table.notes;
  const again = () => openUpload({ replaces: table, showsHints: true, done: refresh });
  const note = ({ message, affects_answers, rows }) => {
    const words = withHintLabels(message);
    return notice(
      affects_answers ? "warn" : "accent",
      h("p", words),
      rows.map((cells) => h("p.mono.muted", cells.join(" · "))),
      words !== message && can("member") && button("Upload again with a hint", again),
    );
  };
  const sorted = all.toSorted((a, b) => b.affects_answers - a.affects_answers);
  const rest = sorted.slice(OPEN_NOTES);
  const more = rest.length > 0 && disclosure(count(rest.length, "more note"), () => rest.map(note));
  const attributes = { role: "group", "aria-label": "The reader's notes" };
  return all.length > 0 && h("div.notes.stack.tight", attributes, sorted.slice(0, OPEN_NOTES).map(note), more);
}
