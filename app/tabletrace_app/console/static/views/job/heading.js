// What a job's answer and its trace have in common: the question, its conversation, the state and the tabs.

import { find, get } from "../../api/client.js";
import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { page, tabs } from "../../ui/layout.js";
import { count, duration, moment } from "../../ui/wording.js";
import { stateBadge } from "./sureness.js";
import { saidAt, threadOf, turnList } from "./thread.js";
import { askedOf } from "./wording.js";

/**
 * @typedef {object} Context
 * @property {object} job
 * @property {Map<string, object | null>} tables Its first few and those of its evidence, as pinned. Null if deleted.
 * @property {object | null} dataset
 * @property {import("./thread.js").Thread} thread
 */

const NAMED_TABLES = 4;

export const PLANNERS = {
  builtin: "Built-in planner",
  llm: "Language model",
  supplied: "Given plan",
  skill: "Confirmed plan",
};

/** @param {import("../../shell/router.js").Place} place @returns {Promise<Context>} */
export async function contextOf({ id, query }) {
  const job = await get(`v1/jobs/${id}`);
  const used = new Set(job.result?.evidence.cells.map((cell) => cell.table_id));
  const pins = job.tables.filter((pin, place) => (place < NAMED_TABLES && !job.dataset_id) || used.has(pin.id));
  const [thread, dataset, ...tables] = await Promise.all([
    threadOf(job, query.thread),
    job.dataset_id && find(`v1/datasets/${job.dataset_id}`),
    ...pins.map(async (pin) => [pin.id, await find(`v1/tables/${pin.id}`, { version: pin.version })]),
  ]);
  return { job, thread, dataset, tables: new Map(tables) };
}

/**
 * @param {Context} context
 * @param {{tab: "Answer" | "Trace", actions?: import("../../ui/dom.js").Child}} look
 * @param {...import("../../ui/dom.js").Child} content
 */
export function jobPage(context, { tab, actions }, ...content) {
  const { job, thread } = context;
  const { turns, at } = thread;
  const state = [stateBadge(job), job.task === "verify" && badge("Claim"), job.subject && badge(`For ${job.subject}`)];
  const times = [
    job.result && job.result.planner !== "supplied" && h("span", PLANNERS[job.result.planner]),
    job.result && h("span", duration(job.usage.seconds)),
    moment(job.created_at),
    job.result?.data_read_at && h("span", "Data read ", moment(job.result.data_read_at)),
  ];
  const back = job.saved_question_id
    ? ["The saved question", href(`saved/${job.saved_question_id}`)]
    : ["History", href("jobs")];
  const later = { thread: at < turns.length - 1 ? turns.at(-1).id : null };
  const links = [
    ["Answer", href(`jobs/${job.id}`, later)],
    ["Trace", href(`jobs/${job.id}/trace`, later)],
  ];
  const body = [tabs(links, tab), content];
  if (turns.length === 1)
    return page({ title: askedOf(job), about: [state, scope(context), times], back, actions }, body);
  const current = h(
    "div.page-head.current-turn",
    { "data-reveal": true },
    h("div.page-title", h("h2.said", saidAt(thread, at)), h("div.about", null, state, times)),
    actions && h("div.row", null, actions),
  );
  const about = [h("span", `A conversation of ${count(turns.length, "question")}`), scope(context)];
  return page(
    { title: askedOf(turns[0]), about, back },
    turnList(thread, 0, at, "Earlier in the conversation"),
    current,
    body,
    turnList(thread, at + 1, Infinity, "Later in the conversation"),
  );
}

function scope({ job, tables, dataset }) {
  if (dataset) return h("a.plain", { href: href(`datasets/${dataset.id}`) }, icon("dataset"), dataset.name);
  if (job.dataset_id) return h("span", "A deleted dataset");
  const link = (table) => {
    if (!table) return h("span", "A deleted table");
    const { id, name, version } = table;
    return h("a.plain", { href: href(`tables/${id}`, { version }) }, icon("table"), `${name} v${version}`);
  };
  const rest = job.tables.length - tables.size;
  return [[...tables.values()].map(link), rest > 0 && h("span", `+${rest} more`)];
}
