// What a job's planner was given: skills, and the built-in planner's readings.

import { find } from "../../api/client.js";
import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { card, disclosure, padded } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { percent } from "../../ui/numbers.js";
import { deferred } from "../../ui/states.js";
import { clipped } from "../../ui/wording.js";
import { branchBadges } from "../skills/badges.js";
import { planSteps } from "./steps.js";
import { valuesText } from "./trajectories.js";

/** @param {object} trace */
export function skillsUsed({ skills, model_calls }) {
  const columns = [
    ["Skill", (use) => [use.name, h("div.row", branchBadges(use))], "main"],
    ["Match", ({ score }) => score?.toFixed(2), "figure"],
  ];
  const list = () => deferred(async () => listTable(columns, await Promise.all(skills.map(named))));
  const why = model_calls.length
    ? "No skill was found for this question."
    : "General skills are only for a language model, and no correction applied.";
  const none = padded(h("p.muted", `None. ${why}`));
  return card({ title: "Skills used" }, skills.length ? list() : none);
}

/** Only an admin may read a skill's words. They are those of the version that was used. */
async function named(use) {
  const history = can("admin") ? await find(`v1/admin/skills/${use.id}/history`, { limit: 1000 }) : null;
  const rule = history?.items.find(({ version }) => version === use.version)?.rule;
  const name = rule
    ? h("a", { href: href(`skills/${use.id}`) }, clipped(rule, 160))
    : h("code", `${use.id} v${use.version}`);
  return { ...use, name };
}

/** @param {object} trace */
export function hints({ hints }) {
  const hint = ({ plan, confidence, values }) =>
    disclosure(`${valuesText(values)} (${percent(confidence)})`, () => planSteps(plan));
  const about = "Readings of the built-in planner that the model's answer was checked against.";
  return hints.length > 0 && card({ title: "Hints", about }, padded(h("div", hints.map(hint))));
}
