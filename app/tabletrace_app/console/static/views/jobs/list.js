// A list of jobs.

import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { percent } from "../../ui/numbers.js";
import { clipped, moment } from "../../ui/wording.js";
import { stateBadge } from "../job/heading.js";

/**
 * @param {import("../../ui/lists.js").Column[]} [more] They come after the state.
 * @returns {import("../../ui/lists.js").Column[]}
 */
export function jobColumns(more = []) {
  const question = (job) => [
    h("a", { href: href(`jobs/${job.id}`) }, clipped(job.result?.understood_as ?? job.question, 200)),
    h("p.muted.one-line", clipped(job.result?.answer ?? job.error?.detail ?? "", 300)),
  ];
  return [
    ["Question", question, "main"],
    ["State", stateBadge],
    ...more,
    ["Confidence", ({ result }) => result?.outcome === "answered" && percent(result.confidence), "figure", "minor"],
    ["Asked", (job) => moment(job.created_at), "figure", "minor"],
  ];
}
