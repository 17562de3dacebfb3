// One job: its steps while it runs, and then its answer with the reasons to believe it.

import { find } from "../../api/client.js";
import { can } from "../../api/session.js";
import { remember } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { empty } from "../../ui/states.js";
import { composer } from "../ask/composer.js";
import { askAgain, jobActions, scopeOf } from "./actions.js";
import { answer } from "./answer.js";
import { evidence } from "./evidence.js";
import { contextOf, jobPage } from "./heading.js";
import { progress } from "./progress.js";
import { computation, otherReadings } from "./reasons.js";
import { surenessOf } from "./sureness.js";
import { toldOf } from "./wording.js";

/** @type {import("../../shell/router.js").View} */
export default async function job(place) {
  const context = await contextOf(place);
  const { job, tables } = context;
  if (!job.finished_at) return jobPage(context, { tab: "Answer" }, progress(job, place.signal));
  // A follow-up from here would be asked with the key, and so see more than the token's user did.
  const next = can("member") && !job.subject && followUp(job, place);
  const path = `v1/datasets/${job.dataset_id}/semantic-model`;
  const model = context.dataset && job.result?.metrics.length > 0 && (await find(path, { version: job.model_version }));
  const content = job.result ? result(job, tables, model, next) : [h("div.card", noResult(job)), next];
  return jobPage(context, { tab: "Answer", actions: jobActions(job) }, content);
}

function result(job, tables, model, next) {
  const isSure = surenessOf(job.result)?.name === "sure";
  const main = h("div.stack", answer(job), !isSure && otherReadings(job), next);
  const aside = [computation(job.result, model), isSure && otherReadings(job)].filter(Boolean);
  return [aside.length ? h("div.answer-columns", main, h("div.stack", aside)) : main, evidence(job, tables)];
}

function followUp(job, { query, signal }) {
  const { result, follows, metric_query } = job;
  // The service takes what follows a refused follow-up as following the last answer.
  const goesOn = result && !metric_query && (follows || result.plan || result.alternatives.length > 0);
  const earlier = goesOn ? job.id : follows;
  const otherwise = result?.outcome === "answered" ? "Ask another question" : "Ask in other words";
  return composer({
    label: "Follow-up",
    placeholder: earlier ? "Follow up: “only 2024”, “by month”, “top 3”" : otherwise,
    about: earlier ? { follows: earlier } : scopeOf(job),
    options: job.saved_question_id ? {} : job.options,
    text: query.q,
    onType: (q) => signal.aborted || remember({ q }),
  }).element;
}

function noResult(job) {
  const again = can("member") && !job.subject && askAgain(job);
  if (!job.error) return empty("close", "This was cancelled", "The trace has any steps that it took.", again);
  const element = empty("alert", "This could not be run", toldOf(job), again);
  element.classList.add("bad");
  return element;
}
