// Draws a panel at the width that it is given, with its legend and the figures under the pointer.

import { fill, h, svg } from "../ui/dom.js";
import { clipped } from "../ui/wording.js";
import { drawBars, drawColumns } from "./bars.js";
import { shortened } from "./labels.js";
import { drawLines } from "./lines.js";
import { amountWriter, seriesClass } from "./marks.js";

/**
 * @typedef {import("./vega.js").Panel} Panel
 * @typedef {object} Drawing
 * @property {import("../ui/dom.js").Child} marks
 * @property {number} height
 * @property {number[]} centres Where each place is: across, or down if it `liesDown`.
 * @property {boolean} [liesDown]
 */

const DRAW = { line: drawLines, columns: drawColumns, bars: drawBars };

/** @param {Panel} panel @param {number} [height] Bars that lie down take what they need. */
export function chart(panel, height = 240) {
  const { kind, title, across, places, series } = panel;
  const picture = svg("svg", {
    role: "img",
    "aria-label": `${kind === "line" ? "Line" : "Bar"} chart of ${title} by ${across}`,
  });
  const tip = h("div.chart-tip", { hidden: true });
  const plot = h("div.chart-plot", { onpointermove: point, onpointerleave: () => (tip.hidden = true) }, picture);
  const names = shortened(
    series.map(({ name }) => name),
    40,
  );
  const legend = names.length > 1 && h("span.chart-legend", names.map(key));
  const element = h("figure.chart", h("figcaption", h("span", `${title} by ${across}`), legend), plot, tip);
  const write = amountWriter(panel);
  let drawing;
  let drawnWidth = 0;

  new ResizeObserver(() => {
    if (!plot.clientWidth || plot.clientWidth === drawnWidth) return;
    drawnWidth = plot.clientWidth;
    // Drawing changes the plot's height, which may not happen inside the observer's own turn.
    requestAnimationFrame(() => {
      drawing = DRAW[kind](panel, drawnWidth, height);
      fill(picture, drawing.marks).setAttribute("height", drawing.height);
    });
  }).observe(plot);
  picture.setAttribute("height", height);

  function point({ clientX, clientY }) {
    if (!drawing) return;
    const [box, frame] = [picture.getBoundingClientRect(), element.getBoundingClientRect()];
    const along = drawing.liesDown ? clientY - box.top : clientX - box.left;
    const distances = drawing.centres.map((centre) => Math.abs(centre - along));
    const nearest = distances.indexOf(Math.min(...distances));
    const line = ({ values }, index) =>
      values[nearest] !== undefined && h("div", key(names[index], index), h("b", write(values[nearest]) || "no data"));
    fill(tip, h("strong", clipped(places[nearest].label, 200)), series.map(line)).hidden = false;
    const x = clientX - frame.left;
    tip.style.left = `${Math.max(0, x > frame.width / 2 ? x - tip.offsetWidth - 14 : x + 14)}px`;
    tip.style.top = `${Math.max(0, Math.min(clientY - frame.top - 12, frame.height - tip.offsetHeight))}px`;
  }

  return element;
}

function key(name, index) {
  return h("span.chart-key", { class: seriesClass(index) }, name);
}
