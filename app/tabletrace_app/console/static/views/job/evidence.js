// The cells that an answer rests on, marked in the version of the table that the job pinned.

import { Grid, gridColumn } from "../../grid/grid.js";
import { heldRows } from "../../grid/rows.js";
import { tableGrid } from "../../grid/table-grid.js";
import { iconButton, segments } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { card } from "../../ui/layout.js";
import { figure } from "../../ui/numbers.js";
import { count } from "../../ui/wording.js";

const VISIBLE_ROWS = 9;
const SCOPES = [
  { value: "table", label: "Whole table" },
  { value: "cells", label: "Evidence only" },
];

/** @param {object} evidence A result's. @param {Map<string, object | null>} tables Null for one that is deleted. */
export function evidence({ cells, row_count, truncated }, tables) {
  if (!cells.length) return null;
  const marked = truncated
    ? `Only the first ${count(cells.length, "cell")} are marked.`
    : "The cells that it read are marked.";
  const parts = [...Map.groupBy(cells, (cell) => cell.table_id)].map(([id, own]) => source(own, tables.get(id)));
  return card({ title: "Evidence", about: `The answer rests on ${count(row_count, "row")}. ${marked}` }, parts);
}

function source(given, table) {
  const placeOf = ({ column }) => table?.columns.findIndex(({ name }) => name === column) ?? 0;
  const cells = given.toSorted((a, b) => a.row - b.row || placeOf(a) - placeOf(b));
  const holder = h("div");
  const position = h("span.muted.position", { role: "status" });
  let grid, places;
  let current = 0;

  const jump = (step) => {
    current = (current + step + cells.length) % cells.length;
    fill(position, `Cell ${current + 1} of ${cells.length}`);
    grid.select(...places[current], true);
  };
  const show = (scope) => {
    ({ grid, places } = scope === "table" ? inTheTable(cells, table) : alone(cells, table));
    fill(holder, grid.element);
    jump(0);
  };
  show(table ? "table" : "cells");

  const name = table
    ? [h("strong", table.name), h("span.muted", ` version ${table.version}`)]
    : "The table has been deleted. The job kept these cells.";
  const jumps = h(
    "span.jumps",
    position,
    iconButton("Previous cell", "back", () => jump(-1)),
    iconButton("Next cell", "forward", () => jump(1)),
  );
  const scopes = table && segments("Show", SCOPES, "table", show);
  return [h("div.toolbar", h("span.source-name", null, name), jumps, scopes), holder];
}

function markedAt(places) {
  const keys = new Set(places.map(String));
  return (row, column) => keys.has(`${row},${column}`);
}

function inTheTable(cells, table) {
  const places = cells.map(({ row, column }) => [row, table.columns.findIndex(({ name }) => name === column)]);
  return { places, grid: tableGrid(table, { visibleRows: VISIBLE_ROWS, isMarked: markedAt(places) }) };
}

function alone(cells, table) {
  const names = [...new Set(cells.map((cell) => cell.column))];
  const numbers = [...new Set(cells.map((cell) => cell.row))];
  const places = cells.map(({ row, column }) => [numbers.indexOf(row), names.indexOf(column)]);
  const rows = numbers.map(() => names.map(() => ""));
  for (const [at, [row, column]] of places.entries()) rows[row][column] = cells[at].value;
  const grid = new Grid({
    label: "Evidence cells",
    columns: names.map((name) =>
      gridColumn(table?.columns.find((column) => column.name === name) ?? { name, type: "" }),
    ),
    rows: heldRows(rows),
    rowName: (row) => (numbers[row] >= table?.row_count ? "Total" : figure(numbers[row] + 1)),
    visibleRows: VISIBLE_ROWS,
    isMarked: markedAt(places),
  });
  return { places, grid };
}
