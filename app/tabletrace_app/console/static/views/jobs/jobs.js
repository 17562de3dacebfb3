// Every question that has been asked.

import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty } from "../../ui/states.js";
import { STATES } from "../job/sureness.js";
import { scopeNames } from "../tables/naming.js";
import { jobColumns } from "./list.js";

const OUTCOMES = ["ambiguous", "unanswerable"];
const STATUSES = ["queued", "running", "failed", "cancelled"];
const named = (states) => states.map((state) => [state, STATES[state][0]]);

/** @type {import("../../shell/router.js").View} */
export default async function jobs({ query }) {
  const names = await scopeNames();
  const ask = can("member") && h("a.button.primary", { href: href("ask") }, "Ask a question");
  const list = pagedList({
    path: "v1/jobs",
    query,
    filters: [
      { name: "q", label: "Search questions" },
      {
        name: "outcome",
        label: "Outcome",
        choices: [["", "Any outcome"], ["answered", "Answered"], ...named(OUTCOMES)],
      },
      { name: "status", label: "Status", choices: [["", "Any status"], ["succeeded", "Finished"], ...named(STATUSES)] },
      ...names.filters,
    ],
    columns: jobColumns([
      [
        "Asked of",
        (job) =>
          names.links(
            job.dataset_id,
            job.tables.map(({ id }) => id),
          ),
        "minor",
      ],
    ]),
    none: empty("list", "Nothing has been asked yet", "Each question is kept here with its answer.", ask),
  });
  const actions = button("Refresh", list.reload, { icon: "refresh" });
  return page({ title: "History", about: "Every question, newest first.", actions }, h("div.card", list));
}
