// The conversation that a job is part of. It is read from the service, so that it survives a reload.

import { find } from "../../api/client.js";
import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { clipped } from "../../ui/wording.js";
import { stateBadge } from "./sureness.js";
import { askedOf, chosenReading, summaryOf } from "./wording.js";

/** @typedef {{turns: object[], at: number}} Thread The oldest first. `at` is the place of the job that is shown. */

const MOST_TURNS = 30;

/** @param {object} job @param {string} [lastId] That of a later turn, when an earlier one is opened. */
export async function threadOf(job, lastId) {
  const last = /^[\w-]+$/.test(lastId ?? "") && lastId !== job.id && (await find(`v1/jobs/${lastId}`));
  const turns = [last || job];
  while (turns[0].follows && turns.length < MOST_TURNS) {
    const before = turns[0].follows === job.id ? job : await find(`v1/jobs/${turns[0].follows}`);
    if (!before) break;
    turns.unshift(before);
  }
  return turns.includes(job) ? { turns, at: turns.indexOf(job) } : threadOf(job);
}

/** What was said at a turn: its question, or the reading that was picked. @param {Thread} thread */
export function saidAt({ turns }, at) {
  return chosenReading(turns[at], turns[at - 1]) ?? askedOf(turns[at]);
}

/** The turns from one place up to another, each of which opens with a click. @param {Thread} thread */
export function turnList(thread, start, end, label) {
  const turn = (job, offset) => {
    return h(
      "li",
      h("p.said", clipped(saidAt(thread, start + offset), 300)),
      h(
        "a.card.turn",
        { href: href(`jobs/${job.id}`, { thread: thread.turns.at(-1).id }) },
        stateBadge(job),
        h("span", { class: job.verdict === "wrong" && "struck" }, clipped(summaryOf(job), 220)),
      ),
    );
  };
  const turns = thread.turns.slice(start, end);
  return turns.length > 0 && h("ol.thread", { "aria-label": label }, turns.map(turn));
}
