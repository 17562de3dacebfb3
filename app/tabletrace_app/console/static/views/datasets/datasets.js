// The workspace's datasets.

import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { empty } from "../../ui/states.js";
import { moment } from "../../ui/wording.js";

/** Where its rows are. @param {object} dataset */
export function originBadge({ mode, source_id, error }) {
  if (error) return badge("Refresh failed", "bad");
  return mode === "live" ? badge("Live", "accent") : badge(source_id ? "Imported" : "Uploaded");
}

const COLUMNS = [
  ["Dataset", ({ id, name }) => h("a", { href: href(`datasets/${id}`) }, name), "main"],
  ["Rows", originBadge],
  ["Tables", ({ tables }) => figure(tables.length), "figure"],
  ["Changed", ({ updated_at }) => moment(updated_at), "figure", "minor"],
];

/** @type {import("../../shell/router.js").View} */
export default function datasets({ query }) {
  const actions = can("member") && h("a.button.primary", { href: href("datasets/new") }, "Make a dataset");
  const none = empty("dataset", "No datasets yet", "Make one of uploaded tables, or of a database's schema.");
  const filters = [{ name: "q", label: "Search datasets" }];
  return page(
    { title: "Datasets", about: "Tables that are asked as one, with one set of metrics.", actions },
    h("div.card", pagedList({ path: "v1/datasets", query, filters, columns: COLUMNS, none })),
  );
}
