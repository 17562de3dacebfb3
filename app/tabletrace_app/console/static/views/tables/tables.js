// The workspace's tables.

import { can } from "../../api/session.js";
import { go, href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { empty } from "../../ui/states.js";
import { moment } from "../../ui/wording.js";
import { acceptDrops, openUpload } from "./upload.js";

const COLUMNS = [
  [
    "Table",
    ({ id, name, caption, workbook }) => [
      h("a", { href: href(`tables/${id}`) }, name),
      workbook && h("p.muted", `A sheet of ${workbook}`),
      caption && h("p.muted", caption),
    ],
    "main",
  ],
  ["Rows", (table) => figure(table.row_count), "figure"],
  ["Columns", (table) => figure(table.columns.length), "figure"],
  ["Version", (table) => table.version, "figure", "minor"],
  ["Changed", (table) => moment(table.updated_at), "figure", "minor"],
];

/** @type {import("../../shell/router.js").View} */
export default function tables({ query }) {
  const upload = (file) => openUpload({ file, done: (table) => go(`tables/${table.id}`) });
  const actions = can("member") && button("Upload a table", () => upload(), { icon: "upload", kind: "primary" });
  const none = empty(
    "table",
    "No tables yet",
    can("member") ? "Drop a file on this page, or upload one." : "A member can upload one.",
  );
  const list = pagedList({
    path: "v1/tables",
    query,
    filters: [{ name: "q", label: "Search tables" }],
    columns: COLUMNS,
    none,
  });
  const view = page({ title: "Tables", about: "What questions can be asked of.", actions }, h("div.card", list));
  return can("member") ? acceptDrops(view, upload) : view;
}
