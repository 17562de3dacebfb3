// The answer itself: its words, how far to trust it, and its chart or table.

import { chart } from "../../chart/chart.js";
import { panelsOf } from "../../chart/vega.js";
import { resultGrid } from "../../grid/table-grid.js";
import { segments } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { exact, figure } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";
import { clipped, count } from "../../ui/wording.js";
import { feedback } from "./feedback.js";
import { confidence, doubt, surenessOf } from "./sureness.js";

const HEADINGS = {
  unanswerable: "This cannot be answered",
  ambiguous: "Not sure enough to answer",
};
const SHAPES = [
  { value: "chart", label: "Chart" },
  { value: "table", label: "Table" },
];

/** @param {object} job One that has a result. */
export function answer(job) {
  const { result } = job;
  const isAnswered = result.outcome === "answered";
  const sureness = surenessOf(result);
  const heading = h("h2.eyebrow", sureness?.heading ?? HEADINGS[result.outcome]);
  const head = h("div.row.apart", heading, isAnswered && confidence(result));
  const words = isAnswered ? headline(result) : answerText(result.answer);
  const understood = result.understood_as && h("p.muted", `Understood as: ${result.understood_as}`);
  return h(
    "section.card.answer",
    { "aria-label": "Answer", class: [result.outcome, sureness?.name] },
    h("div.padded.stack", h("div.stack.tight", head, doubt(result), understood, words), cautions(result)),
    isAnswered && resultTable(result),
    feedback(job),
  );
}

/** @param {string} text */
export function answerText(text) {
  return h("p.answer-text", clipped(text, 1000));
}

/** An answer reads "subject: values". One value is set large, and many are left to the table below. */
function headline({ answer, table }) {
  const [subject, value, ...rest] = answer.split(": ");
  if (value === undefined || rest.length || !table?.row_count) return answerText(answer);
  if (table.row_count > 1) return answerText(subject);
  const [only, ...others] = table.rows[0];
  const isRounded =
    typeof only === "number" && !others.length && !value.replaceAll(",", "").includes(exact(Math.abs(only)));
  return [
    h("p", subject),
    h("p.answer-text", { class: value.length <= 48 && "short" }, clipped(value, 1000)),
    isRounded && table.columns[0].type === "decimal" && h("p.hint", `Before rounding: ${exact(only)}`),
  ];
}

/** @param {{warnings: string[], assumptions: string[]}} result */
export function cautions({ warnings, assumptions }) {
  const all = [
    ...warnings.map((warning) => notice("warn", h("strong", "Warning. "), warning)),
    ...assumptions.map((assumption) => notice("accent", h("strong", "Assumed. "), assumption)),
  ];
  return all.length > 0 && h("div.stack.tight", all);
}

function resultTable({ table, chart: spec }) {
  if (!table || (table.row_count <= 1 && table.columns.length === 1)) return null;
  const panels = panelsOf(spec);
  const holder = h("div");
  const show = (shape) => {
    const charts = () =>
      h(
        "div.charts",
        panels.map((panel) => chart(panel, panels.length > 1 ? 170 : 220)),
      );
    fill(holder, shape === "chart" ? charts() : resultGrid(table).element);
  };
  show(panels.length ? "chart" : "table");
  const size = table.truncated
    ? `The first ${figure(table.rows.length)} of ${count(table.row_count, "row")}. An export has them all.`
    : count(table.row_count, "row");
  return [
    h("div.toolbar", h("span.muted", size), panels.length > 0 && segments("Show as", SHAPES, "chart", show)),
    holder,
  ];
}
