// What the kinds of chart share: colours, labels and the axis of amounts.

import { svg } from "../ui/dom.js";
import { writerFor } from "../ui/numbers.js";
import { clipped } from "../ui/wording.js";
import { amountScale } from "./scales.js";

export const CHARACTER = 6.6;
const COLOURS = 10;

/** Past the last colour they come again, paler. @param {number} index @returns {string[]} */
export function seriesClass(index) {
  return [`series-${index % COLOURS}`, index >= COLOURS && "pale"];
}

/** @param {import("./vega.js").Panel} panel @returns {number[]} */
export function amountsOf({ series }) {
  return series.flatMap(({ values }) => values.filter((value) => typeof value === "number"));
}

/** @param {import("./vega.js").Panel} panel @returns {(value: number | null) => string} */
export function amountWriter(panel) {
  return writerFor({ name: panel.title, type: "decimal" }, amountsOf(panel));
}

/** @param {string} words @param {number} x @param {number} y @param {"start" | "middle" | "end"} anchor */
export function text(words, x, y, anchor, room = Infinity) {
  return svg("text", { x, y, "text-anchor": anchor }, clipped(words, Math.max(2, Math.floor(room / CHARACTER))));
}

/**
 * Level lines with their amounts on the left.
 * @returns {{marks: SVGElement[][], left: number, y: (value: number) => number}}
 */
export function uprightAxis(panel, width, top, bottom) {
  const { ticks, share } = amountScale(amountsOf(panel), Math.max(2, Math.floor((bottom - top) / 38)));
  const left = 14 + CHARACTER * Math.max(...ticks.map((tick) => tick.text.length));
  const y = (value) => bottom - share(value) * (bottom - top);
  const marks = ticks.map((tick) => [
    svg("line", { class: tick.value ? "rule" : "zero", x1: left, x2: width, y1: y(tick.value), y2: y(tick.value) }),
    text(tick.text, left - 8, y(tick.value) + 4, "end"),
  ]);
  return { marks, left, y };
}
