// A line for each series.

import { svg } from "../ui/dom.js";
import { CHARACTER, seriesClass, text, uprightAxis } from "./marks.js";

const MOST_DOTS = 60;
const LONGEST_TICK = 18;

/** @param {import("./vega.js").Panel} panel @returns {import("./chart.js").Drawing} */
export function drawLines(panel, width, height) {
  const { places, series } = panel;
  const { marks, left, y } = uprightAxis(panel, width, 10, height - 28);
  const room = CHARACTER * Math.min(LONGEST_TICK, Math.max(...places.map(({ tick }) => tick.length)));
  const [start, end] = [left + 16, width - room / 2 - 6];
  const span = places.at(-1).at - places[0].at;
  const centres = places.map(({ at }) => start + (span ? (at - places[0].at) / span : 0.5) * (end - start));

  let free = -Infinity;
  const ticks = places.map(({ tick }, index) => {
    if (centres[index] < free) return null;
    free = centres[index] + room + 20;
    return text(tick, centres[index], height - 8, "middle", room + 1);
  });

  const lines = series.map(({ values }, number) => {
    const points = values.flatMap((value, index) => (value === undefined ? [] : [{ x: centres[index], value }]));
    const isDrawn = (at) => typeof points[at]?.value === "number";
    // A blank breaks the line, which would otherwise show a figure that the table does not have.
    const path = points.map(({ x, value }, at) =>
      isDrawn(at) ? `${isDrawn(at - 1) ? "L" : "M"}${x} ${y(value)}` : "",
    );
    const hasDot = (at) => isDrawn(at) && (places.length <= MOST_DOTS || !(isDrawn(at - 1) || isDrawn(at + 1)));
    const dots = points.map(({ x, value }, at) => hasDot(at) && svg("circle", { cx: x, cy: y(value), r: 3.5 }));
    return svg("g", { class: seriesClass(number) }, svg("path", { d: path.join("") }), dots);
  });
  return { marks: [marks, ticks, lines], height, centres };
}
