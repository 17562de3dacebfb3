// The answer itself: its words, how far to trust it, and its chart or table.

import { chart } from "../../chart/chart.js";
import { panelsOf } from "../../chart/vega.js";
import { resultGrid } from "../../grid/table-grid.js";
import { href } from "../../shell/router.js";
import { segments } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { exact, figure } from "../../ui/numbers.js";
import { forPeople, spoken } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { clipped, count } from "../../ui/wording.js";
import { feedback } from "./feedback.js";
import { readings } from "./reasons.js";
import { confidence, doubt, surenessOf } from "./sureness.js";
import { isWhy, why } from "./why.js";
import { toldOf } from "./wording.js";

const HEADINGS = {
  unanswerable: "This cannot be answered",
  ambiguous: "Not sure enough to answer",
};
const SHAPES = [
  { value: "chart", label: "Chart" },
  { value: "table", label: "Table" },
];

/** @param {object} job One that has a result. @param {{isBare?: boolean}} [look] Bare, it takes no feedback. */
export function answer(job, { isBare = false } = {}) {
  const { result } = job;
  const [isAnswered, isWithheld] = [result.outcome === "answered", result.outcome === "ambiguous"];
  const [sureness, told, explains] = [surenessOf(result), toldOf(job), isWhy(result)];
  const isWrong = job.verdict === "wrong" && isAnswered;
  const title = explains ? "Why it changed" : (sureness?.heading ?? HEADINGS[result.outcome]);
  const heading = h("h2.eyebrow", isWrong ? "Marked as wrong" : title);
  const head = h("div.row.apart", heading, isAnswered && !isWrong && confidence(job));
  const { understood_as: reading, warnings, assumptions, alternatives } = result;
  const understood = reading && !told.startsWith(reading) && !isWithheld && h("p.muted", `Understood as: ${reading}`);
  const offers = isWithheld && alternatives.length > 0;
  const reason = ![...warnings, ...assumptions, ""].includes(told) && answerText(told);
  let words = isAnswered ? headline(told, result.table) : reason;
  if (explains) words = why(result);
  const prompt = offers && h("h3.answer-text", alternatives[1] ? "Which did you mean?" : "Did you mean this?");
  return h(
    "section.card.answer",
    { "aria-label": "Answer", class: [result.outcome, sureness?.name, isWrong && "wrong"] },
    h(
      "div.padded.stack",
      h("div.stack.tight", head, !isWrong && doubt(result), understood, words || (!offers && answerText(told))),
      cautions(result),
      prompt,
    ),
    offers && h("div", { role: "group", "aria-label": "Readings" }, readings(job)),
    isAnswered && !explains && resultTable(result, job.dataset_id ? spoken : String),
    !isBare && feedback(job),
  );
}

/** For a job that is shown outside its own page. @param {object} job One that has ended. */
export function bareAnswer(job) {
  const content = job.result ? answer(job, { isBare: true }) : notice("bad", toldOf(job) || "It was cancelled.");
  return [content, h("a", { href: href(`jobs/${job.id}`) }, "See its steps and rows")];
}

/** @param {string} text */
export function answerText(text) {
  return h("p.answer-text", clipped(text, 1000));
}

/** An answer reads "subject: values". One value is set large, and many are left to the table below. */
function headline(answer, table) {
  const [subject, value, ...rest] = answer.split(": ");
  if (value === undefined || rest.length || !table?.row_count) return answerText(answer);
  if (table.row_count > 1) return answerText(subject);
  const [only, ...others] = table.rows[0];
  const isRounded =
    typeof only === "number" && !others.length && !value.replaceAll(",", "").includes(exact(Math.abs(only)));
  return [
    h("p", subject),
    h("p.answer-text", { class: value.length <= (others.length ? 28 : 48) && "short" }, clipped(value, 1000)),
    isRounded && table.columns[0].type === "decimal" && h("p.hint", `Before rounding: ${exact(only)}`),
  ];
}

/** @param {{warnings: string[], assumptions: string[]}} result */
export function cautions({ warnings, assumptions }) {
  const all = [
    ...warnings.map((warning) => notice("warn", h("strong", "Warning. "), forPeople(warning))),
    ...assumptions.map((assumption) => notice("accent", h("strong", "Assumed. "), assumption)),
  ];
  return all.length > 0 && h("div.stack.tight", all);
}

function resultTable({ table, chart: spec }, named) {
  if (!table || (table.row_count <= 1 && table.columns.length === 1)) return null;
  const panels = panelsOf(spec).map((panel) => ({ ...panel, title: named(panel.title), across: named(panel.across) }));
  const columns = table.columns.map((column) => ({ ...column, name: named(column.name) }));
  const holder = h("div");
  const show = (shape) => {
    const charts = () =>
      h(
        "div.charts",
        panels.map((panel) => chart(panel, panels.length > 1 ? 170 : 220)),
      );
    fill(holder, shape === "chart" ? charts() : resultGrid({ ...table, columns }).element);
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
