// How an answer was computed, and how else its question could be read.

import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { listing } from "../../ui/code.js";
import { whileBusy } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { card, disclosure, padded } from "../../ui/layout.js";
import { spoken } from "../../ui/plain.js";
import { clipped, count } from "../../ui/wording.js";
import { definition, titled } from "../datasets/model.js";
import { startJob } from "./starting.js";

const OPEN_STEPS = 6;

/** @param {string[]} explanation */
export function toldSteps(explanation, open = OPEN_STEPS) {
  const line = (words, place) => h("li", h("span.step-number", place + 1), h("p", words.replace(/\w+__\w+/g, spoken)));
  const [first, rest] = [explanation.slice(0, open), explanation.slice(open)];
  const later = () =>
    h(
      "ol.steps",
      rest.map((words, place) => line(words, open + place)),
    );
  return [h("ol.steps", first.map(line)), rest.length > 0 && disclosure(count(rest.length, "more step"), later)];
}

/** Where metrics were used, their definitions say more than the steps. @param {object} [model] The one pinned. */
export function computation({ explanation, sql, plan, metrics, confirmed_skill: skill }, model) {
  if (!explanation.length) return null;
  const defined = metrics
    .filter((name) => model?.metrics?.[name])
    .map((name) => {
      const metric = model.metrics[name];
      return h(
        "div",
        h("h3", titled(name, metric)),
        h("p", metric.description),
        h("p.muted", null, definition(model, name)),
      );
    });
  const sources = [
    defined.length > 0 && disclosure(count(explanation.length, "step"), () => toldSteps(explanation, Infinity)),
    sql && disclosure("SQL", () => listing(sql, "the SQL")),
    plan && disclosure("Plan", () => listing(JSON.stringify(plan, null, 2), "the plan")),
  ];
  const taught =
    skill && can("admin") && h("a", { href: href(`skills/${skill.id}`) }, "The skill that feedback taught");
  return card(
    { title: "How it was computed" },
    padded(defined.length ? defined : toldSteps(explanation), taught, h("div", sources)),
  );
}

/** A button for each reading. A withheld figure is not shown until its reading has been chosen. */
export function readings(job) {
  const isWithheld = job.result.outcome === "ambiguous";
  const choice = ({ reading, answer, explanation }, alternative) => {
    const run = () => startJob("v1/jobs", { follows: job.id, alternative });
    const isAlike = job.result.alternatives.filter((each) => each.reading === reading).length > 1;
    const steps = isAlike ? explanation.join(" ") : "";
    const detail = isWithheld ? steps : clipped(answer.slice(answer.indexOf(": ") + 1), 90);
    const words = h("span", h("strong", clipped(reading ?? answer, 200)), detail && h("span.muted", detail));
    if (!can("member") || job.subject) return h("div.reading", words);
    const onclick = (event) => whileBusy(event.currentTarget, run);
    return h("button.reading", { type: "button", onclick }, words, icon("forward"));
  };
  return job.result.alternatives.map(choice);
}

/** @param {object} job One that has a result. */
export function otherReadings(job) {
  const { outcome, alternatives } = job.result;
  const head = { title: "Other readings", about: can("member") && "Pick one to run it." };
  return outcome !== "ambiguous" && alternatives.length > 0 && card(head, readings(job));
}
