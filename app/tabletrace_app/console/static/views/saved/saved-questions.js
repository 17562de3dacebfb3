// The questions whose plans have been kept.

import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { forPeople, spoken } from "../../ui/plain.js";
import { empty } from "../../ui/states.js";
import { clipped, moment } from "../../ui/wording.js";
import { askedOf } from "../job/wording.js";
import { scopeNames } from "../tables/naming.js";

/** @type {import("../../shell/router.js").View} */
export default async function savedQuestions({ query }) {
  const names = await scopeNames();
  const named = ({ id, name, problem, ...asked }) => [
    h("a", { href: href(`saved/${id}`) }, name),
    problem && h("div.row", badge("Cannot run", "bad"), h("p.muted", clipped(forPeople(problem.detail), 200))),
    askedOf(asked) !== name && h("p.muted", clipped(askedOf(asked), 200)),
  ];
  const list = pagedList({
    path: "v1/saved-questions",
    query,
    filters: [{ name: "q", label: "Search names" }, ...names.filters],
    columns: [
      ["Name", named, "main"],
      ["Parameters", ({ parameters }) => parameters.map(({ name }) => spoken(name)).join(", "), "minor"],
      ["Asked of", (saved) => names.links(saved.dataset_id, saved.table_ids)],
      ["Saved", (saved) => moment(saved.created_at), "figure", "minor"],
    ],
    none: empty("bookmark", "No saved questions yet", "Choose Save on an answer to run it again on new data."),
  });
  return page(
    { title: "Saved questions", about: "Each is worked out the same way every time, on the latest data." },
    h("div.card", list),
  );
}
