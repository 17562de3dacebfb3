// Line icons on a grid of 20.

import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: "M10 3 2.5 16.5h15zM10 8v4M10 14.2v.1",
  ask: "M3 4h14v9.5H9L5.5 17v-3.5H3zM7 7.5h6M7 10.2h3.5",
  back: "M12 4.5 6.5 10l5.5 5.5",
  bookmark: "M5 3h10v14l-5-3.5L5 17z",
  check: "m4 10.5 4 4 8-9",
  close: "m5 5 10 10M15 5 5 15",
  code: "m7 6-4 4 4 4M13 6l4 4-4 4",
  copy: "M7.5 7.5h9v9h-9zM4.5 12.5h-1v-9h9v1",
  dataset: "M3.5 5c0-2.7 13-2.7 13 0s-13 2.7-13 0v10c0 2.7 13 2.7 13 0V5M3.5 10c0 2.7 13 2.7 13 0",
  down: "m5.5 8 4.5 4.5L14.5 8",
  download: "M10 3v9.5M6 9l4 4 4-4M3.5 16.5h13",
  edit: "m13 3.5 3.5 3.5L7 16.5H3.5V13zM11 5.5 14.5 9",
  flag: "M4.5 17.5V3M4.5 4h11L13 7.5l2.5 3.5h-11",
  forward: "M8 4.5l5.5 5.5L8 15.5",
  info: `${ring(10, 10, 7.5)}M10 9.2v4.5M10 6.4v.1`,
  key: `${ring(6.5, 13.5, 3.5)}M9 11l7.5-7.5M14 6l2.5 2.5`,
  layers: "m10 3 7.5 4-7.5 4-7.5-4zM2.5 10.3l7.5 4 7.5-4M2.5 13.5l7.5 4 7.5-4",
  leave: "M8 3.5H4v13h4M8.5 10H17M13.5 6.5 17 10l-3.5 3.5",
  list: "M7.5 5H17M7.5 10H17M7.5 15H17M3.5 5h.1M3.5 10h.1M3.5 15h.1",
  menu: "M3 5h14M3 10h14M3 15h14",
  monitor: "M3 4h14v9.5H3zM7 16.5h6M10 13.5v3",
  moon: "M16.5 11.5a6.8 6.8 0 1 1-8-8 5.8 5.8 0 0 0 8 8z",
  play: "M6 4v12l10-6z",
  plug: "M7.5 2.5v4M12.5 2.5v4M5 6.5h10V10a5 5 0 0 1-10 0zM10 15v3",
  plus: "M10 4v12M4 10h12",
  pulse: "M2.5 10h3.5l2.5-6 3 12 2.5-6h3.5",
  refresh: "M16.5 10a6.5 6.5 0 1 1-2.2-4.9M15 2.5v3.2h-3.2",
  search: `${ring(9, 9, 5.5)}M13 13l4 4`,
  sliders: `M3 6h7M14 6h3M3 14h3M10 14h7${ring(12, 6, 2)}${ring(8, 14, 2)}`,
  sun: `${ring(10, 10, 3)}M10 2.5V4M10 16v1.5M2.5 10H4M16 10h1.5M4.7 4.7l1 1M14.3 14.3l1 1M4.7 15.3l1-1M14.3 5.7l1-1`,
  table: "M3 4h14v12H3zM3 8h14M3 12h14M8 8v8",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5 5.8 17h8.4L15 5.5",
  tree: "M3 3h6v4H3zM11 8.5h6v3h-6zM11 14h6v3h-6zM6 7v8.5h5M6 10h5",
  upload: "M10 13V3.5M6 7l4-4 4 4M3.5 16.5h13",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name @returns {SVGElement} */
export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
}
