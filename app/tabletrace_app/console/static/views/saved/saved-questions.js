// The questions whose plans have been kept.

import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty } from "../../ui/states.js";
import { clipped, moment } from "../../ui/wording.js";
import { tableNames } from "../tables/naming.js";

/** @type {import("../../shell/router.js").View} */
export default async function savedQuestions({ query }) {
  const tables = await tableNames();
  const named = ({ id, name, question }) => [
    h("a", { href: href(`saved/${id}`) }, name),
    question !== name && h("p.muted", clipped(question, 200)),
  ];
  const list = pagedList({
    path: "v1/saved-questions",
    query,
    filters: [{ name: "q", label: "Search names" }, tables.filter],
    columns: [
      ["Name", named, "main"],
      ["Parameters", ({ parameters }) => parameters.map(({ name }) => h("p", h("code", name))), "minor"],
      ["Table", (saved) => tables.links(saved.table_ids)],
      ["Saved", (saved) => moment(saved.created_at), "figure", "minor"],
    ],
    none: empty(
      "bookmark",
      "No saved questions yet",
      "Choose Save on an answer to keep its plan and run it again on new data.",
    ),
  });
  return page(
    { title: "Saved questions", about: "Each replays its plan on the latest data, with no planner." },
    h("div.card", list),
  );
}
