// One skill: its words, its record and its history, to approve, edit, disable or delete.

import { get, patch, remove } from "../../api/client.js";
import { go, href, refresh } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, textarea } from "../../ui/fields.js";
import { card, facts, figures, padded, page } from "../../ui/layout.js";
import { figure } from "../../ui/numbers.js";
import { label, moment } from "../../ui/wording.js";
import { parsedPlan } from "../job/feedback.js";
import { planSteps } from "../trace/steps.js";
import { branchBadges, statusBadge } from "./badges.js";

const ACTIVATING = { pending: "Approve", disabled: "Enable", suspended: "Reinstate" };

/** @type {import("../../shell/router.js").View} */
export default async function skill({ id }) {
  const path = `v1/admin/skills/${id}`;
  const [skill, history] = await Promise.all([get(path), get(`${path}/history`, { limit: 1000 })]);
  // With its version, so that nobody approves words that they have not seen.
  const change = (changes) => patch(path, { ...changes, version: skill.version });
  const setStatus = (status) => () => change({ status }).then(refresh);
  const actions = [
    button("Delete", () => confirmDeletion(path, Boolean(skill.correction)), { icon: "trash" }),
    skill.status !== "disabled" && button("Disable", setStatus("disabled")),
    !skill.correction && button("Edit", () => openEditor(skill, change), { icon: "edit" }),
    skill.correction?.term && button("Edit", () => openDefinition(skill.correction.term, change), { icon: "edit" }),
    skill.correction?.verdict === "confirmed" &&
      !skill.correction.term &&
      button("Edit", () => openPlan(skill.correction.plan, change), { icon: "edit" }),
    skill.status !== "active" &&
      button(ACTIVATING[skill.status], setStatus("active"), { icon: "check", kind: "primary" }),
  ];
  const about = [
    statusBadge(skill),
    branchBadges(skill),
    h("span", `Origin: ${skill.origin}`),
    skill.confirmed && h("span", "Confirmed by feedback"),
  ];
  const plan = skill.correction?.plan;
  return page(
    { title: skill.trigger || "A skill with no trigger", about, back: ["SkillBank", href("skills")], actions },
    card({ title: `Version ${skill.version}` }, padded(words(skill), plan && planSteps(plan))),
    figures(["uses", "answered", "accepted", "rejected"].map((name) => [label(name), figure(skill[name])])),
    card({ title: "History" }, history.items.map(version)),
  );
}

function words({ trigger, rule, pattern, job_id }) {
  return facts([
    ["Trigger", trigger],
    ["Rule", rule ?? h("span.muted", "Its words were erased with the job that taught them.")],
    ["Pattern", pattern && h("code", pattern)],
    ["From", job_id && h("a", { href: href(`jobs/${job_id}`) }, "Its question")],
  ]);
}

function version(entry) {
  const what = entry.change === "status" ? "Status changed" : label(entry.change);
  const head = h(
    "div.row",
    h("h3", `Version ${entry.version}`),
    statusBadge(entry),
    h("span.muted", `${what} `, moment(entry.created_at)),
  );
  return h("div.entry.stack", head, words(entry));
}

function openEditor(skill, change) {
  const trigger = textarea(skill.trigger, { maxlength: 2000 });
  const rule = textarea(skill.rule, { rows: 5, required: true, maxlength: 2000 });
  const pattern = textarea(skill.pattern, { maxlength: 2000, class: "mono" });
  const submit = () => change({ trigger: trigger.value, rule: rule.value, pattern: pattern.value });
  openDialog(
    { title: "Edit the skill", action: "Save", submit, done: refresh },
    field("Trigger", trigger, "The kind of question that it is for. Retrieval matches this."),
    field("Rule", rule, "What to do, or what to avoid."),
    field("Pattern", pattern, "The plan's shape, with no cell values."),
  );
}

function openDefinition(term, change) {
  const kind = term.column ? "column" : "expression";
  const meaning = textarea(term[kind], { required: true, maxlength: 2000, class: "mono" });
  const submit = () => change({ correction: { term: { [kind]: meaning.value } } });
  openDialog(
    { title: `What “${term.phrase || "the date"}” means`, action: "Save", submit, done: refresh },
    field(label(kind), meaning, "Every question that uses it follows the change."),
  );
}

function openPlan(plan, change) {
  const text = textarea(JSON.stringify(plan, null, 2), { name: "plan", rows: 14, class: "mono", spellcheck: "false" });
  const submit = () => change({ correction: { plan: parsedPlan(text.value) } });
  const hint = "As JSON. To give another answer instead, edit the correction on its question.";
  openDialog({ title: "Edit the correction", action: "Save", submit, done: refresh }, field("Plan", text, hint));
}

function confirmDeletion(path, isCorrection) {
  const form = {
    title: "Delete this skill?",
    action: "Delete",
    danger: true,
    submit: () => remove(path),
    done: () => go("skills"),
  };
  const others = isCorrection ? "Its history goes too, with all that its feedback taught." : "Its history goes too.";
  openDialog(form, h("p", `${others} Unlike a disabled skill, it can be learned again.`));
}
