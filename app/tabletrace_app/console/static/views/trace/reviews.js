// The checks on a model's plan: the critic's rounds, the Reasoner's reading of the cells, and blind comparisons.

import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { card, disclosure, facts } from "../../ui/layout.js";
import { clipped, label } from "../../ui/wording.js";
import { planSteps } from "./steps.js";
import { trajectoryName } from "./trajectories.js";

const ENDINGS = {
  approved: "The Judge passed the plan.",
  accepted: "The repair passed every test, and gives the answer.",
  no_fault: "The Critic found every step right.",
  repeated: "The Refiner wrote a plan that was already tried.",
  still_wrong: "The Judge rejected the repair.",
  no_repair: "The Refiner gave no plan that runs.",
  more_doubts: "The checks trust the repair less.",
  not_preferred: "The repair did not win the comparison.",
  unusable: "A reply could not be read.",
  interrupted: "The model failed, the time ran out, or the job was cancelled.",
};

/** @param {object} trace */
export function reviews({ reviews }) {
  const about = "A Judge checks the plan, a Critic names the first wrong step, and a Refiner repairs it.";
  return reviews.length > 0 && card({ title: "The critic's rounds", about }, reviews.map(round));
}

function round(review) {
  const { ending, repair } = review;
  const shown = (display) => clipped(display.join(", "), 200) || "no answer";
  const [before, after] = [shown(review.display_before), shown(review.display_after)];
  const state = badge(label(ending), ending === "approved" || ending === "accepted" ? "good" : "warn");
  return h(
    "div.entry.stack",
    h("div.row", h("h3", `Round ${review.round}`), state, h("span.muted", ENDINGS[ending])),
    facts([
      ["Under review", trajectoryName(review.trajectory)],
      ["Judge", judged(review.judgement)],
      ["Kind of fault", review.route.join(" › ")],
      ["Critic", review.critique && [review.wrong_step && h("strong", `Step ${review.wrong_step}. `), review.critique]],
      ["Repair", repair !== null && trajectoryName(repair)],
      ["Judge, on the repair", judged(review.repair_judgement)],
      ["Comparison", review.comparison],
      ["Answer", before === after ? `Stays ${before}` : ["Was ", before, ", is now ", h("strong", after)]],
    ]),
  );
}

function judged(judgement) {
  if (!judgement) return null;
  return [
    h("strong", `${label(judgement.verdict)}. `),
    judgement.analysis,
    judgement.findings.map((each) => h("p.muted", each)),
  ];
}

const RIVALS = {
  builtin: "the built-in planner's reading",
  trajectory: "another trajectory",
  repair: "a repair",
  decoy: "a decoy, which is the same plan with a fault put in",
};
const WINNERS = { answer: "Won", rival: "Lost", neither: "Undecided" };

/** @param {object} trace */
export function comparisons({ comparisons }) {
  const comparison = ({ trajectory, rival, rival_plan, winner, analyses }) =>
    h(
      "div.entry.stack",
      h(
        "div.row",
        h("h3", trajectoryName(trajectory)),
        badge(WINNERS[winner], winner === "answer" ? "good" : "warn"),
        h("span.muted", `Against ${RIVALS[rival]}.`),
      ),
      facts([
        ["Judged as plan A", analyses[0]],
        ["Judged as plan B", analyses[1]],
      ]),
      rival_plan
        ? disclosure("The rival's plan", () => planSteps(rival_plan))
        : h("p.muted", "The rival declined the question."),
    );
  const about = "The Judge sees two plans in both orders, and not whose they are. A plan wins if chosen both times.";
  return comparisons.length > 0 && card({ title: "Blind comparisons", about }, comparisons.map(comparison));
}

/** @param {object} trace */
export function reasonings({ reasonings }) {
  const cited = ({ row, column, value, in_table }) =>
    h("p", h("code", `${row} · ${column} = ${value}`), !in_table && " (not in the table)");
  const reading = ({ trajectory, verdict, thought, answer, fault, path }) =>
    h(
      "div.entry.stack",
      h("div.row", h("h3", trajectoryName(trajectory)), badge(label(verdict), verdict === "agrees" ? "good" : "warn")),
      facts([
        ["Thought", thought],
        ["Its own answer", answer.join(", ")],
        ["Fault", fault],
        ["Cells", path.length > 0 && path.map(cited)],
      ]),
    );
  const about = "It reads the cells for itself. Its own answer is only a check.";
  return reasonings.length > 0 && card({ title: "The Reasoner", about }, reasonings.map(reading));
}
