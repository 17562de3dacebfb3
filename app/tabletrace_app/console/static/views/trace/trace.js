// How a job reached its answer: every attempt, and what it cost.

import { get } from "../../api/client.js";
import { h } from "../../ui/dom.js";
import { figures } from "../../ui/layout.js";
import { figure } from "../../ui/numbers.js";
import { empty, notice } from "../../ui/states.js";
import { duration } from "../../ui/wording.js";
import { contextOf, jobPage } from "../job/heading.js";
import { progress } from "../job/progress.js";
import { modelCalls } from "./calls.js";
import { hints, skillsUsed } from "./guidance.js";
import { comparisons, reasonings, reviews } from "./reviews.js";
import { rewardCurve, trajectories } from "./trajectories.js";

/** @type {import("../../shell/router.js").View} */
export default async function trace(place) {
  const context = await contextOf(place);
  const { job } = context;
  return jobPage(context, { tab: "Trace" }, job.finished_at ? await content(job) : progress(job, place.signal));
}

async function content(job) {
  let trace;
  try {
    trace = await get(`v1/jobs/${job.id}/trace`);
  } catch (error) {
    if (error.code !== "trace_expired") throw error;
    return [cost(job), h("div.card", empty("search", "The trace has expired", error.message))];
  }
  return [
    job.verdict === "wrong" && notice("bad", "This answer was marked as wrong. These are the steps that led to it."),
    cost(job, trace.model),
    trace.trajectories.length
      ? trajectories(trace)
      : h("div.card", empty("tree", "No steps were taken", "The job ended before any plan was run.")),
    h("div.halves", rewardCurve(trace), skillsUsed(trace)),
    reviews(trace),
    reasonings(trace),
    comparisons(trace),
    hints(trace),
    modelCalls(trace),
  ];
}

function cost({ usage, created_at, started_at }, model) {
  const waited =
    started_at && `after ${duration(Math.max(0, new Date(started_at) - new Date(created_at)) / 1000)} in the queue`;
  return figures([
    ["Time", duration(usage.seconds), waited],
    ["Model calls", figure(usage.model_calls), usage.model_calls ? model : "No model was used"],
    ["Prompt tokens", figure(usage.prompt_tokens), usage.prompt_tokens > 0 && `${figure(usage.cached_tokens)} cached`],
    ["Completion tokens", figure(usage.completion_tokens)],
  ]);
}
