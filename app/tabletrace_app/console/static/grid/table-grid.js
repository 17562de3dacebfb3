// The grids of the two things that the API has rows of: a stored table, and a result.

import { figure, writerFor } from "../ui/numbers.js";
import { Grid, gridColumn } from "./grid.js";
import { heldRows, tableRows } from "./rows.js";

/**
 * @param {object} table As the API describes it, at the version to show.
 * @param {{written?: boolean, visibleRows?: number}} [look]
 */
export function tableGrid(table, { written = true, ...look } = {}) {
  return new Grid({
    label: `Rows of ${table.name}`,
    columns: table.columns.map((column) => gridColumn(column)),
    rows: tableRows(table, written),
    rowName: (row) => (row < table.row_count ? figure(row + 1) : "Total"),
    ...look,
  });
}

/** @param {{columns: object[], rows: unknown[][]}} table */
export function resultGrid({ columns, rows }) {
  const withWriter = (column, place) =>
    gridColumn(
      column,
      writerFor(
        column,
        rows.map((row) => row[place]),
      ),
    );
  return new Grid({ label: "Result", columns: columns.map(withWriter), rows: heldRows(rows), visibleRows: 10 });
}
