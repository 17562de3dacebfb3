// How an answer was computed, and how else its question could be read.

import { post } from "../../api/client.js";
import { can } from "../../api/session.js";
import { go, href } from "../../shell/router.js";
import { code } from "../../ui/code.js";
import { whileBusy } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { card, disclosure, padded } from "../../ui/layout.js";
import { percent } from "../../ui/numbers.js";
import { clipped } from "../../ui/wording.js";

/** @param {object} result */
export function computation({ explanation, sql, plan, chart, alternatives, confirmed_skill: skill }) {
  if (!explanation.length) return null;
  const line = (words, place) => h("li", h("span.step-number", place + 1), h("p", words));
  const sources = [
    sql && disclosure("SQL", () => code(sql)),
    plan && disclosure("Plan", () => code(JSON.stringify(plan, null, 2), "the plan")),
  ];
  // Beside a chart there is room for it.
  if (sql && chart && !alternatives.length) sources[0].open = true;
  const taught =
    skill && can("admin") && h("a", { href: href(`skills/${skill.id}`) }, "The skill that feedback taught");
  return card(
    { title: "How it was computed" },
    padded(h("ol.steps", explanation.map(line)), taught, h("div", sources)),
  );
}

/** @param {object} job One that has a result. */
export function alternatives(job) {
  const reading = ({ answer, confidence, explanation }, alternative) => {
    const run = async () => go(`jobs/${(await post("v1/jobs", { follows: job.id, alternative })).id}`);
    const words = [
      h("span.row.apart", h("strong", clipped(answer, 90)), h("span.muted", percent(confidence))),
      h("span.muted", explanation.join(" ")),
    ];
    if (!can("member")) return h("div.reading", words);
    return h("button.reading", { type: "button", onclick: (event) => whileBusy(event.currentTarget, run) }, words);
  };
  const readings = job.result.alternatives.map(reading);
  const title = job.result.outcome === "ambiguous" ? "Which did you mean?" : "Other readings";
  return readings.length > 0 && card({ title, about: can("member") && "Pick one to run it." }, readings);
}
