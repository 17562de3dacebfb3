// How far an answer can be trusted, in the same words and colours wherever it is shown.

import { badge, meter } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { percent } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";

/** The default of the option `min_confidence`. */
export const SURE_ENOUGH = 0.7;

export const STATES = {
  queued: ["Waiting"],
  running: ["Running", "accent"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled"],
  ambiguous: ["Withheld", "warn"],
  unanswerable: ["Refused", "warn"],
};

const LEVELS = [
  { least: 0.8, name: "sure", word: "High", tone: "good", state: "Answered", heading: "Answer" },
  {
    least: 0.5,
    name: "likely",
    word: "Medium",
    tone: "warn",
    state: "Worth a check",
    heading: "Likely answer",
    caution: "Check this before you use it.",
  },
  {
    least: 0,
    name: "guess",
    word: "Low",
    tone: "bad",
    state: "A guess",
    heading: "Best guess",
    caution: "This is only a guess, and may well be wrong.",
  },
];

/** @param {object | null} result @returns {(typeof LEVELS)[number] | null} Null unless it holds an answer. */
export function surenessOf(result) {
  return result?.outcome === "answered" ? LEVELS.find(({ least }) => result.confidence >= least) : null;
}

/** @param {object} job */
export function stateBadge({ result, status, verdict }) {
  const sureness = surenessOf(result);
  if (verdict === "wrong") return badge("Marked wrong", "bad");
  if (sureness) return verdict ? badge("Confirmed", "good") : badge(sureness.state, sureness.tone);
  return badge(...STATES[result?.outcome ?? status]);
}

/** Nothing estimates whether a plan that was picked or given is right, so it has no figure. @param {object} job */
export function confidence(job) {
  const { result } = job;
  if (result.planner === "supplied" && result.confidence === 1) return h("span.confidence", originOf(job));
  if (result.planner === "skill") return h("span.confidence", "As confirmed before");
  const { tone, word } = surenessOf(result);
  const bar = meter(result.confidence, tone);
  if (!result.calibrated) return h("span.confidence", bar, h("span", h("strong", word), " confidence"));
  const title = "The estimated chance that this answer is right.";
  return h("span.confidence", { title }, bar, h("span", h("strong", percent(result.confidence)), " confidence"));
}

/** The same for a list. @param {object} job */
export function briefConfidence({ result, verdict }) {
  if (!surenessOf(result) || verdict === "wrong" || ["supplied", "skill"].includes(result.planner)) return null;
  return result.calibrated ? percent(result.confidence) : surenessOf(result).word;
}

function originOf({ metric_query, saved_question_id, follows }) {
  if (metric_query) return "As the dataset defines it";
  if (saved_question_id) return "As it was saved";
  return follows ? "The reading that you chose" : "From a given plan";
}

/** What to do about an answer that is not sure. @param {object} result */
export function doubt(result) {
  const { tone, caution } = surenessOf(result) ?? {};
  const otherwise = result.alternatives.length ? "look at the other readings" : "ask with the columns' own names";
  return caution && notice(tone, h("strong", caution), ` See if its steps are what you meant. If not, ${otherwise}.`);
}
