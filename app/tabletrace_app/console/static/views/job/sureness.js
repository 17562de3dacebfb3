// How far an answer can be trusted, in the same words and colours wherever it is shown.

import { meter } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { percent } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";

/** The default of the option `min_confidence`. */
export const SURE_ENOUGH = 0.7;

const LEVELS = [
  { least: 0.8, name: "sure", tone: "good", state: "Answered", heading: "Answer" },
  {
    least: 0.5,
    name: "likely",
    tone: "warn",
    state: "Worth a check",
    heading: "Likely answer",
    caution: "Check this before you use it.",
  },
  {
    least: 0,
    name: "guess",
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

/** @param {object} result One that holds an answer. */
export function confidence(result) {
  const title = result.calibrated
    ? "The estimated chance that this answer is right."
    : "It orders answers, but is not a probability.";
  const words = [h("strong", percent(result.confidence)), " confidence", !result.calibrated && ", uncalibrated"];
  return h("span.confidence", { title }, meter(result.confidence, surenessOf(result).tone), h("span", words));
}

/** What to do about an answer that is not sure. @param {object} result */
export function doubt(result) {
  const { tone, caution } = surenessOf(result) ?? {};
  const otherwise = result.alternatives.length ? "look at the other readings" : "ask with the columns' own names";
  return caution && notice(tone, h("strong", caution), ` See if its steps are what you meant. If not, ${otherwise}.`);
}
