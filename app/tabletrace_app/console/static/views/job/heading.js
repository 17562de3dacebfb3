// What a job's answer and its trace have in common: the question, the state and the tabs.

import { find } from "../../api/client.js";
import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { page, tabs } from "../../ui/layout.js";
import { duration, label, moment } from "../../ui/wording.js";
import { surenessOf } from "./sureness.js";

const TONES = { ambiguous: "warn", unanswerable: "warn", failed: "bad", running: "accent" };
const NAMED_TABLES = 4;

export const PLANNERS = {
  builtin: "Built-in planner",
  llm: "Language model",
  supplied: "Supplied plan",
  skill: "Confirmed plan",
};

/** @param {object} job */
export function stateBadge(job) {
  const sureness = surenessOf(job.result);
  if (sureness) return badge(sureness.state, sureness.tone);
  const state = job.result?.outcome ?? job.status;
  return badge(label(state), TONES[state]);
}

/**
 * The first few of a job's tables and those of its evidence, as pinned.
 * @returns {Promise<Map<string, object | null>>}
 */
export async function pinnedTables(job) {
  const used = new Set(job.result?.evidence.cells.map((cell) => cell.table_id));
  const pins = job.tables.filter(({ id }, place) => place < NAMED_TABLES || used.has(id));
  return new Map(
    await Promise.all(pins.map(async ({ id, version }) => [id, await find(`v1/tables/${id}`, { version })])),
  );
}

/**
 * @param {object} job
 * @param {Map<string, object | null>} tables
 * @param {{tab: "Answer" | "Trace", actions?: import("../../ui/dom.js").Child}} look
 * @param {...import("../../ui/dom.js").Child} content
 */
export function jobPage(job, tables, { tab, actions }, ...content) {
  const tableLink = (table) => {
    if (!table) return h("span", "A deleted table");
    const { id, name, version } = table;
    return h("a.plain", { href: href(`tables/${id}`, { version }) }, icon("table"), `${name} v${version}`);
  };
  const about = [
    stateBadge(job),
    job.task === "verify" && badge("Claim"),
    [...tables.values()].map(tableLink),
    job.tables.length > tables.size && h("span", `+${job.tables.length - tables.size} more`),
    job.result && h("span", `${PLANNERS[job.result.planner]}, ${duration(job.usage.seconds)}`),
    moment(job.created_at),
    job.result?.data_read_at && h("span", "Data read ", moment(job.result.data_read_at)),
  ];
  let back = ["Jobs", href("jobs")];
  if (job.follows) back = ["The question before", href(`jobs/${job.follows}`)];
  if (job.saved_question_id) back = ["The saved question", href(`saved/${job.saved_question_id}`)];
  const links = [
    ["Answer", href(`jobs/${job.id}`)],
    ["Trace", href(`jobs/${job.id}/trace`)],
  ];
  return page({ title: job.question, about, back, actions }, tabs(links, tab), content);
}
