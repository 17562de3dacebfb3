// Reads the Vega-Lite that the service writes: bars or lines, in series, and in panels.

import { exact } from "../ui/numbers.js";
import { everyPeriod } from "./periods.js";
import { timeOf, timeText } from "./scales.js";

/**
 * @typedef {{label: string, tick: string, at: number}} Place A label on the axis. `at` spaces a line's points.
 * @typedef {{name: string, values: (number | null | undefined)[]}} Series A value for each place; null is a blank.
 * @typedef {{kind: "line" | "columns" | "bars", title: string, across: string, places: Place[], series: Series[]}} Panel
 */

/** @param {object | null} spec @returns {Panel[]} None for a kind that the console cannot draw. */
export function panelsOf(spec) {
  const panels = spec ? (spec.vconcat ?? [spec]).map((part) => panelOf(part, spec.data.values)) : [];
  return panels.includes(null) ? [] : panels;
}

function panelOf({ mark, encoding }, rows) {
  const type = mark?.type ?? mark;
  if (type !== "line" && type !== "bar") return null;
  const liesDown = encoding.x.type === "quantitative";
  const [axis, amount] = liesDown ? [encoding.y, encoding.x] : [encoding.x, encoding.y];
  const read = (row, channel) => row[channel.field.replace(/\\(.)/g, "$1")];
  // A blank has no place in time.
  const drawn = axis.type === "temporal" ? rows.filter((row) => read(row, axis) !== null) : rows;
  const given = [...new Set(drawn.map((row) => read(row, axis)))];
  if (axis.type === "temporal" || axis.sort === "ascending") given.sort((a, b) => (a < b ? -1 : 1));
  const periods = type === "line" && everyPeriod(given);
  const keys = periods || given;
  const indices = new Map(keys.map((key, index) => [key, index]));
  const series = new Map();
  for (const row of drawn) {
    const key = encoding.color ? read(row, encoding.color) : amount.title;
    if (!series.has(key)) series.set(key, { name: nameOf(key), values: keys.map(() => (periods ? null : undefined)) });
    series.get(key).values[indices.get(read(row, axis))] = read(row, amount);
  }
  const areMonths = keys.every((key) => /^\d{4}-\d\d-01$/.test(key));
  return {
    kind: type === "line" ? "line" : liesDown ? "bars" : "columns",
    title: amount.title,
    across: axis.title,
    places: keys.map((key, index) => placeOf(key, index, axis.type === "temporal", areMonths)),
    series: [...series.values()],
  };
}

function placeOf(key, index, isTime, isMonth) {
  if (!isTime) return { label: nameOf(key), tick: nameOf(key), at: index };
  const time = isMonth ? key.slice(0, 7) : key;
  return { label: timeText(time), tick: timeText(time), at: timeOf(time) };
}

function nameOf(key) {
  return key === null ? "(blank)" : exact(key);
}
