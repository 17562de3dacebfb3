// A list of jobs.

import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { clipped, moment } from "../../ui/wording.js";
import { briefConfidence, stateBadge } from "../job/sureness.js";
import { summaryOf, titleOf } from "../job/wording.js";

/**
 * @param {import("../../ui/lists.js").Column[]} [more] They come after the state.
 * @returns {import("../../ui/lists.js").Column[]}
 */
export function jobColumns(more = []) {
  const question = (job) => [
    h("a", { href: href(`jobs/${job.id}`) }, clipped(titleOf(job), 200)),
    job.subject && [" ", badge(`For ${job.subject}`)],
    h("p.muted.one-line", { class: job.verdict === "wrong" && "struck" }, clipped(summaryOf(job), 300)),
  ];
  return [
    ["Question", question, "main"],
    ["State", stateBadge],
    ...more,
    ["Confidence", briefConfidence, "figure", "minor"],
    ["Asked", (job) => moment(job.created_at), "figure", "minor"],
  ];
}
