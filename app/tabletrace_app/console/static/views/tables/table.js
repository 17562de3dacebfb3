// One table: its rows at any version, its definitions, and what can be done with it.

import { get, remove } from "../../api/client.js";
import { can } from "../../api/session.js";
import { go, href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { checkbox, select } from "../../ui/fields.js";
import { page, tabs } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { moment } from "../../ui/wording.js";
import { definitions } from "./definitions.js";
import { preview } from "./preview.js";
import { sheets } from "./sheets.js";
import { openUpload } from "./upload.js";

const OFFERED_VERSIONS = 100;

/** @type {import("../../shell/router.js").View} */
export default async function table({ id, query }) {
  const latest = await get(`v1/tables/${id}`);
  const path = `tables/${id}`;
  const isDefining = query.tab === "definitions";
  const shown = query.version && !isDefining ? await get(`v1/${path}`, { version: query.version }) : latest;
  const actions = can("member") && [
    button("Delete", () => confirmDeletion(latest), { icon: "trash" }),
    button("New version", () => openUpload({ replaces: latest, done: renewed }), { icon: "upload" }),
    h("a.button.primary", { href: href("ask", { tables: id }) }, "Ask a question"),
  ];
  const about = [
    latest.caption && h("span", latest.caption),
    h("span", `Version ${latest.version}, changed `, moment(latest.updated_at)),
    h("span.mono", id),
    h("a", { href: href("jobs", { table_id: id }) }, "Its jobs"),
  ];
  return page(
    { title: latest.name, about, back: ["Tables", href("tables")], actions },
    sheets(latest, (sheet) => go(`tables/${sheet.id}`, { tab: query.tab })),
    tabs(
      [
        ["Rows", href(path)],
        ["Definitions", href(path, { tab: "definitions" })],
      ],
      isDefining ? "Definitions" : "Rows",
    ),
    isDefining ? definitions(latest) : [versions(latest, shown), h("div.card", preview(shown, { visibleRows: 16 }))],
  );
}

function versions(latest, shown) {
  if (latest.version === 1) return null;
  const numbers = Array.from(
    { length: Math.min(latest.version, OFFERED_VERSIONS) },
    (_, back) => latest.version - back,
  );
  const choices = numbers.map((number) => [number, `Version ${number}${number === latest.version ? " (latest)" : ""}`]);
  const onchange = (event) => go(`tables/${latest.id}`, { version: event.target.value });
  return [
    h("div.row", select(choices, shown.version, { "aria-label": "Version", onchange })),
    shown.version < latest.version &&
      notice("accent", `This is an earlier version. New questions use version ${latest.version}.`),
  ];
}

function renewed({ id, version, notes }) {
  const outdated = notes.find((note) => note.code === "definitions_outdated");
  toast(outdated?.message ?? `Version ${version} is now in use`, outdated ? "bad" : "good");
  go(`tables/${id}`, { tab: outdated && "definitions" });
}

function confirmDeletion({ id, name }) {
  const jobs = checkbox("Also delete the jobs that used it, which hold some of its cells");
  const submit = () => remove(`v1/tables/${id}`, { jobs: jobs.box.checked });
  openDialog(
    { title: `Delete ${name}?`, action: "Delete", danger: true, submit, done: () => go("tables") },
    h("p", "All its versions go, with what was learned on it. This cannot be undone."),
    jobs.element,
  );
}
