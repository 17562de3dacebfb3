// Bars, upright or lying down, with the series side by side.

import { svg } from "../ui/dom.js";
import { rounded } from "../ui/numbers.js";
import { shortened } from "./labels.js";
import { amountsOf, CHARACTER, seriesClass, text, uprightAxis } from "./marks.js";
import { amountScale } from "./scales.js";

/** @typedef {(panel: import("./vega.js").Panel, width: number, height: number) => import("./chart.js").Drawing} Draw */

const WIDEST_BAR = 56;

/** Lies the bars down where their labels have no room. @type {Draw} */
export function drawColumns(panel, width, height) {
  const { places, series } = panel;
  const { marks, left, y } = uprightAxis(panel, width, 22, height - 28);
  const band = (width - left) / places.length;
  if (places.some(({ tick }) => tick.length * CHARACTER > band - 4)) return drawBars(panel, width, height);
  const thickness = Math.min(WIDEST_BAR, (band * 0.72) / series.length);
  const centres = places.map((_, index) => left + band * (index + 0.5));
  const { write, room } = amountLabels(panel);
  const showsAmounts = room < (series.length > 1 ? thickness : band) - 2;
  const bars = eachBar(panel, (value, index, number) => {
    const x = centres[index] + (number - series.length / 2) * thickness;
    const [top, length] = [Math.min(y(value), y(0)), Math.abs(y(value) - y(0))];
    return [
      svg("rect", { x: x + 0.5, y: top, width: Math.max(1, thickness - 1), height: length, rx: 2 }),
      showsAmounts && text(write(value), x + thickness / 2, top - 6, "middle"),
    ];
  });
  const ticks = places.map(({ tick }, index) => text(tick, centres[index], height - 8, "middle"));
  return { marks: [marks, ticks, bars], height, centres };
}

/** Each bar has its amount beside it, so there is no axis. @type {Draw} */
export function drawBars(panel, width) {
  const { places, series } = panel;
  const thickness = series.length > 1 ? 14 : 17;
  const band = thickness * series.length + 9;
  const left = 12 + Math.min(width * 0.42, CHARACTER * Math.max(...places.map(({ tick }) => tick.length)));
  const { write, room } = amountLabels(panel);
  const { share } = amountScale(amountsOf(panel), 40);
  const x = (value) => left + share(value) * Math.max(20, width - left - room - 10);
  const centres = places.map((_, index) => band * (index + 0.5));
  const bars = eachBar(panel, (value, index, number) => {
    const y = centres[index] + (number - series.length / 2) * thickness;
    const [start, length] = [Math.min(x(value), x(0)), Math.abs(x(value) - x(0))];
    return [
      svg("rect", { x: start, y: y + 0.5, width: length, height: thickness - 1, rx: 2 }),
      text(write(value), start + length + 6, y + thickness / 2 + 4, "start"),
    ];
  });
  const height = band * places.length;
  const names = shortened(
    places.map(({ tick }) => tick),
    Math.max(6, Math.floor((left - 11) / CHARACTER)),
  );
  const ticks = names.map((name, index) => text(name, left - 8, centres[index] + 4, "end"));
  const zero = svg("line.zero", { x1: x(0), x2: x(0), y1: 0, y2: height });
  return { marks: [zero, ticks, bars], height, centres, liesDown: true };
}

function amountLabels(panel) {
  const isCompact = amountsOf(panel).some((value) => Math.abs(value) >= 1e6);
  const write = (value) => rounded(value, { isCompact });
  return { write, room: CHARACTER * Math.max(...amountsOf(panel).map((value) => write(value).length)) };
}

function eachBar({ series }, draw) {
  return series.map(({ values }, number) => {
    const bars = values.map((value, index) => typeof value === "number" && draw(value, index, number));
    return svg("g", { class: seriesClass(number) }, bars);
  });
}
