// The rows that an answer rests on, in the versions of the tables that its job pinned.

import { get } from "../../api/client.js";
import { Grid, gridColumn } from "../../grid/grid.js";
import { heldRows, pagedRows } from "../../grid/rows.js";
import { href } from "../../shell/router.js";
import { button, segments } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { select } from "../../ui/fields.js";
import { card } from "../../ui/layout.js";
import { figure } from "../../ui/numbers.js";
import { deferred } from "../../ui/states.js";
import { count } from "../../ui/wording.js";

const VISIBLE_ROWS = 9;
const MOST_SEGMENTS = 3;

/** @param {object} job One that has a result. @param {Map<string, object | null>} tables Null for a deleted one. */
export function evidence(job, tables) {
  const { cells, row_count } = job.result.evidence;
  if (!cells.length) return null;
  const groups = Map.groupBy(cells, (cell) => cell.table_id);
  let chosen = cells[0].table_id;
  let readsSource = false;
  const content = deferred(async () => {
    const table = tables.get(chosen);
    if (!table) return kept(groups.get(chosen), null, "The table has been deleted. These cells were kept.");
    // Reading a live table's rows costs its source a query, so it waits to be asked for.
    if (table.live && !readsSource) {
      const all = button("Read all the rows as they are now", () => (readsSource = true) && content.reload());
      return kept(groups.get(chosen), table, [h("span", "The table is live. These are its first cells."), all]);
    }
    try {
      return await whole(job, table);
    } catch (error) {
      if (error.status !== 410) throw error;
      return kept(groups.get(chosen), table, "Another of its tables has been deleted. These cells were kept.");
    }
  });
  const show = (id) => {
    chosen = id;
    content.reload();
  };
  const choices = [...groups.keys()].map((value) => ({ value, label: tables.get(value)?.name ?? "A deleted table" }));
  const actions =
    choices.length > MOST_SEGMENTS
      ? select(choices.map(Object.values), chosen, {
          "aria-label": "Table",
          onchange: (event) => show(event.target.value),
        })
      : choices.length > 1 && segments("Table", choices, chosen, show);
  const about = `The answer rests on ${count(row_count, "row")}. The cells that it read are marked, and come first.`;
  return card({ title: "Evidence", about, actions }, content);
}

async function whole(job, table) {
  const read = (offset, limit) => get(`v1/jobs/${job.id}/evidence`, { table_id: table.id, offset, limit });
  const { rows, first } = await pagedRows(read, table.columns.length);
  const grid = new Grid({
    label: `Evidence in ${table.name}`,
    columns: first.columns.map((column) => gridColumn(column)),
    rows: { ...rows, at: (row) => rows.at(row)?.cells },
    rowName: (row) => {
      const number = rows.at(row)?.row;
      if (number === undefined || number === null) return "";
      return number < first.table_row_count ? figure(number + 1) : "Total";
    },
    longestName: figure(first.table_row_count),
    visibleRows: VISIBLE_ROWS,
    isMarked: (row, column) => rows.at(row)?.read.includes(column) ?? false,
  });
  const name = h("a", { href: href(`tables/${table.id}`, { version: table.version }) }, table.name);
  const size = `${figure(rows.count)} of ${count(first.table_row_count, "row")}`;
  return [
    h(
      "div.toolbar.ruled",
      h("span", name, table.live ? " as it is now" : ` version ${table.version}`),
      h("span.muted", size),
    ),
    grid.element,
  ];
}

function kept(cells, table, why) {
  const keyed = cells.flatMap((cell) =>
    Object.entries(cell.key ?? {}).map(([column, value]) => ({ ...cell, column, value })),
  );
  const names = [...new Set([...cells, ...keyed].map((cell) => cell.column))];
  const numbers = [...new Set(cells.map((cell) => cell.row))];
  const placeOf = ({ row, column }) => [numbers.indexOf(row), names.indexOf(column)];
  const rows = numbers.map(() => names.map(() => ""));
  for (const cell of [...keyed, ...cells]) rows[placeOf(cell)[0]][placeOf(cell)[1]] = cell.value;
  const marked = new Set(cells.map((cell) => String(placeOf(cell))));
  const grid = new Grid({
    label: "Evidence cells",
    columns: names.map((name) => gridColumn(table?.columns.find((each) => each.name === name) ?? { name, type: "" })),
    rows: heldRows(rows),
    rowName: (row) => (numbers[row] < 0 ? "" : figure(numbers[row] + 1)),
    visibleRows: VISIBLE_ROWS,
    isMarked: (row, column) => marked.has(`${row},${column}`),
  });
  return [h("div.toolbar.ruled", null, why), grid.element];
}
