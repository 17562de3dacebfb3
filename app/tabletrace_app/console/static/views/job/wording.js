// A job's question and its answer, each on one line.

import { capital, forPeople, inWords, listed, spoken } from "../../ui/plain.js";
import { count } from "../../ui/wording.js";

const THRESHOLD = /^The answer is withheld, since its confidence .*? is below [\d.e-]+\. ?/;
const READINGS = / ?(?:Readings to choose from|The reading to confirm): .*$/s;

/** The question as it was asked. That of a metric query is in the model's names. @param {object} job */
export function askedOf({ question, metric_query: query }) {
  if (!query) return question;
  const parts = [
    ["", listed(query.metrics.map(spoken))],
    ["by ", listed(query.group_by.map(spoken))],
    ["where ", query.where.map((each) => inWords(each) ?? each).join(" and ")],
    ["from ", query.start_time],
    ["to ", query.end_time],
  ];
  return capital(parts.flatMap(([word, part]) => (part ? word + part : [])).join(" "));
}

/** What lists call it: a follow-up is not known by its own few words. @param {object} job */
export function titleOf(job) {
  return (job.follows && job.result?.outcome === "answered" && job.result.understood_as) || askedOf(job);
}

/** For a list, where a table's cells in a row would be noise. @param {object} job */
export function summaryOf(job) {
  const { outcome, table, values } = job.result ?? {};
  const told = toldOf(job);
  if (outcome === "ambiguous") return told || "Readings were offered to choose from.";
  const isTable = table?.row_count > 1 && values.length > table.rows.length && told.includes(": ");
  return isTable ? `${told.split(": ")[0]}: ${count(table.row_count, "row")}` : told;
}

/** For a withheld answer, only the reason, which may be blank. @param {object} job */
export function toldOf(job) {
  const { result, error, question } = job;
  if (!result) return forPeople(error?.detail ?? "");
  if (result.outcome !== "answered") return forPeople(result.answer.replace(THRESHOLD, "").replace(READINGS, ""));
  return job.metric_query ? result.answer.replace(question, () => askedOf(job)) : result.answer;
}

/** The reading of the job before that this one ran, if it ran one. @param {object} job @param {object} [before] */
export function chosenReading(job, before) {
  if (job.result?.planner !== "supplied") return null;
  const plan = JSON.stringify(job.result.plan);
  return before?.result?.alternatives.find((each) => JSON.stringify(each.plan) === plan)?.reading ?? null;
}
