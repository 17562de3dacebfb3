// One job: its steps while it runs, and then its answer with the reasons to believe it.

import { get } from "../../api/client.js";
import { can } from "../../api/session.js";
import { h } from "../../ui/dom.js";
import { empty } from "../../ui/states.js";
import { composer } from "../ask/composer.js";
import { askAgain, jobActions } from "./actions.js";
import { answer } from "./answer.js";
import { evidence } from "./evidence.js";
import { jobPage, pinnedTables } from "./heading.js";
import { progress } from "./progress.js";
import { alternatives, computation } from "./reasons.js";
import { surenessOf } from "./sureness.js";

/** @type {import("../../shell/router.js").View} */
export default async function job({ id, signal }) {
  const job = await get(`v1/jobs/${id}`);
  const tables = await pinnedTables(job);
  if (!job.finished_at) return jobPage(job, tables, { tab: "Answer" }, progress(job, signal));
  const content = job.result ? result(job, tables) : h("div.card", noResult(job));
  return jobPage(job, tables, { tab: "Answer", actions: jobActions(job) }, content);
}

function result(job, tables) {
  const isSure = surenessOf(job.result)?.name === "sure";
  const main = h("div.stack", answer(job), !isSure && alternatives(job), can("member") && followUp(job));
  const aside = [computation(job.result), isSure && alternatives(job)].filter(Boolean);
  return [
    aside.length ? h("div.answer-columns", main, h("div.stack", aside)) : main,
    evidence(job.result.evidence, tables),
  ];
}

function followUp(job) {
  const placeholder = job.result.plan ? "Follow up: “only 2024”, “by month”, “top 3”" : "Ask in other words";
  const about = job.result.plan ? { follows: job.id } : { table_ids: job.tables.map(({ id }) => id) };
  return composer({ label: "Follow-up", placeholder, about, options: job.options }).element;
}

function noResult(job) {
  const again = can("member") && askAgain(job);
  if (!job.error)
    return empty("close", "This job was cancelled", "It has no answer. The trace has any steps that it took.", again);
  const element = empty("alert", "This job failed", job.error.detail, h("code", job.error.code), again);
  element.classList.add("bad");
  return element;
}
