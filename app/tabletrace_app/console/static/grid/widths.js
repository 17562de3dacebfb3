// The widths of a grid's columns, judged from their headers and some of their cells.

import { isNumeric } from "../ui/numbers.js";

const CHARACTER = 8;
const PADDING = 22;
const MOST_SPARE = 200;
const WIDEST_TEXT = 36;
const WIDEST_NUMBER = 56;

/**
 * @param {import("./grid.js").GridColumn[]} columns
 * @param {unknown[][]} sample
 * @returns {number[]}
 */
export function naturalWidths(columns, sample) {
  return columns.map((column, place) => {
    const header = Math.min(WIDEST_TEXT, Math.max(column.name.length * 0.92, column.about.length * 0.8, 4));
    const longest = sample.reduce((most, row) => Math.max(most, column.write(row[place]).length), 0);
    const cell = isNumeric(column.type) ? Math.min(longest, WIDEST_NUMBER) : Math.min(longest + 1, WIDEST_TEXT);
    return Math.ceil(Math.max(header, cell) * CHARACTER + PADDING);
  });
}

/**
 * Where each column begins, and last where they end. Spare room is shared out.
 * @param {number[]} widths
 * @param {number} room
 */
export function edgesOf(widths, room) {
  const spare = Math.max(0, room - widths.reduce((sum, width) => sum + width, 0)) / widths.length;
  const edges = [0];
  for (const width of widths) edges.push(edges.at(-1) + width + Math.min(spare, MOST_SPARE));
  return edges.map(Math.floor);
}
