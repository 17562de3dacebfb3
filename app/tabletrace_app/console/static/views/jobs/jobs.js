// Every question that has been asked.

import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty } from "../../ui/states.js";
import { choices } from "../../ui/wording.js";
import { tableNames } from "../tables/naming.js";
import { jobColumns } from "./list.js";

/** @type {import("../../shell/router.js").View} */
export default async function jobs({ query }) {
  const tables = await tableNames();
  const ask = can("member") && h("a.button.primary", { href: href("ask") }, "Ask a question");
  const list = pagedList({
    path: "v1/jobs",
    query,
    filters: [
      { name: "q", label: "Search questions" },
      {
        name: "status",
        label: "Status",
        choices: choices("Any status", ["queued", "running", "succeeded", "failed", "cancelled"]),
      },
      { name: "outcome", label: "Outcome", choices: choices("Any outcome", ["answered", "ambiguous", "unanswerable"]) },
      tables.filter,
    ],
    columns: jobColumns([["Table", (job) => tables.links(job.tables.map(({ id }) => id)), "minor"]]),
    none: empty("list", "No jobs yet", "Each question becomes a job, and is kept here with its answer.", ask),
  });
  const actions = button("Refresh", list.reload, { icon: "refresh" });
  return page({ title: "Jobs", about: "Every question, newest first.", actions }, h("div.card", list));
}
