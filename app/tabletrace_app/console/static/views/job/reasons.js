// How an answer was computed, and how else its question could be read.

import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { listing } from "../../ui/code.js";
import { whileBusy } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { card, disclosure, padded } from "../../ui/layout.js";
import { percent } from "../../ui/numbers.js";
import { clipped } from "../../ui/wording.js";
import { startJob } from "./starting.js";

/** @param {object} result */
export function computation({ explanation, sql, plan, confirmed_skill: skill }) {
  if (!explanation.length) return null;
  const line = (words, place) => h("li", h("span.step-number", place + 1), h("p", words));
  const sources = [
    sql && disclosure("SQL", () => listing(sql, "the SQL")),
    plan && disclosure("Plan", () => listing(JSON.stringify(plan, null, 2), "the plan")),
  ];
  const taught =
    skill && can("admin") && h("a", { href: href(`skills/${skill.id}`) }, "The skill that feedback taught");
  return card(
    { title: "How it was computed" },
    padded(h("ol.steps", explanation.map(line)), taught, h("div", sources)),
  );
}

/** @param {object} job One that has a result. */
export function alternatives(job) {
  const isWithheld = job.result.outcome === "ambiguous";
  const choice = ({ reading, answer, confidence, explanation }, alternative) => {
    // A withheld figure is not shown until its reading has been chosen.
    const heading = isWithheld && reading ? clipped(reading, 200) : clipped(answer, 90);
    const run = () => startJob("v1/jobs", { follows: job.id, alternative });
    const words = [
      h("span.row.apart", h("strong", heading), h("span.muted", percent(confidence))),
      h("span.muted", explanation.join(" ")),
    ];
    if (!can("member")) return h("div.reading", words);
    return h("button.reading", { type: "button", onclick: (event) => whileBusy(event.currentTarget, run) }, words);
  };
  const readings = job.result.alternatives.map(choice);
  const title = isWithheld ? "Which did you mean?" : "Other readings";
  return readings.length > 0 && card({ title, about: can("member") && "Pick one to run it." }, readings);
}
