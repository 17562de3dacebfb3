// The SkillBank by operation and polarity.

import { get, patch } from "../../api/client.js";
import { href, refresh } from "../../shell/router.js";
import { button, meter } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { card, figures } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { empty } from "../../ui/states.js";
import { choices, label } from "../../ui/wording.js";
import { branchBadges, OPERATIONS, POLARITIES, statusBadge } from "./badges.js";
import { bankPage, skillLink } from "./bank.js";

const COLUMNS = [
  ["Skill", (skill) => [skillLink(skill), h("div.row", branchBadges(skill))], "main"],
  ["Origin", (skill) => label(skill.origin), "minor"],
  ["Uses", (skill) => figure(skill.uses), "figure", "minor"],
  [
    "Status",
    (skill) =>
      h("div.stack.tight", statusBadge(skill), skill.status === "pending" && button("Approve", () => approve(skill))),
  ],
];

/** @type {import("../../shell/router.js").View} */
export default async function skills({ query }) {
  const stats = await get("v1/admin/skills/stats");
  const { pending } = stats.by_status;
  const { starter } = stats.by_origin;
  const list = pagedList({
    path: "v1/admin/skills",
    query,
    filters: [
      { name: "q", label: "Search skills" },
      { name: "operation", label: "Operation", choices: choices("Any operation", OPERATIONS) },
      { name: "polarity", label: "Polarity", choices: choices("Any polarity", POLARITIES) },
      { name: "status", label: "Status", choices: choices("Any status", Object.keys(stats.by_status)) },
      { name: "origin", label: "Origin", choices: choices("Any origin", Object.keys(stats.by_origin)) },
    ],
    columns: COLUMNS,
    none: empty(
      "layers",
      "No skills yet",
      "They come from feedback on answers, and from the jobs of a language model.",
    ),
  });
  return bankPage(
    "Skills",
    figures([
      ["Plans you confirmed", figure(stats.confirmed_plans), `${figure(stats.rejected_plans)} rejected`],
      ["General skills", figure(stats.total - stats.corrections), starter > 0 && `${figure(starter)} built in`],
      [
        "Awaiting approval",
        figure(pending),
        pending > 0 && h("a", { href: href("skills", { status: "pending" }) }, "Review them"),
      ],
      ["Uses", figure(stats.uses), `${figure(stats.accepted)} accepted, ${figure(stats.rejected)} rejected`],
    ]),
    branches(stats),
    h("div.card", list),
  );
}

async function approve({ id, version }) {
  await patch(`v1/admin/skills/${id}`, { status: "active", version });
  await refresh();
}

function branches({ branches, branch_cap }) {
  const largest = Math.max(1, ...branches.map((branch) => branch.skills));
  const cell = (operation, polarity) => {
    const { skills } = branches.find((branch) => branch.operation === operation && branch.polarity === polarity);
    const attributes = {
      href: href("skills", { operation, polarity }),
      "aria-label": `${label(operation)}, ${polarity}: ${skills}`,
    };
    const bar = meter(skills / largest, polarity === "successful" ? "accent" : "warn");
    return h("a.branch", attributes, h("span.muted", label(polarity)), h("strong", figure(skills)), bar);
  };
  const column = (operation) =>
    h(
      "div",
      h("h3", label(operation)),
      POLARITIES.map((polarity) => cell(operation, polarity)),
    );
  const about =
    "A successful skill says what to do, and a failed one what to avoid. " +
    "X stands for a table's own words. " +
    `A group holds up to ${figure(branch_cap)}.`;
  return card({ title: "General skills, by operation", about }, h("div.branches.padded", OPERATIONS.map(column)));
}
