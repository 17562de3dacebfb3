// One table: its rows at any version, its definitions, and what can be done with it.

import { get, post } from "../../api/client.js";
import { can } from "../../api/session.js";
import { go, href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { select } from "../../ui/fields.js";
import { page, tabs } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { moment } from "../../ui/wording.js";
import { confirmDeletion, confirmVersion } from "./changes.js";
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
    !latest.live && button("New version", () => openUpload({ replaces: latest }), { icon: "upload" }),
    h("a.button.primary", { href: href("ask", { tables: id }) }, "Ask a question"),
  ];
  const about = [
    latest.workbook && h("span", `A sheet of ${latest.workbook}`),
    latest.live && h("span", "Live: its rows stay in the source"),
    latest.caption && h("span", latest.caption),
    h("span", `Version ${latest.version}, read `, moment(latest.read_at)),
    h("span.mono", id),
    h("a", { href: href("jobs", { table_id: id }) }, "Its questions"),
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
    latest.left_behind && notice("warn", "This sheet was not in the same upload as the others."),
    isDefining
      ? definitions(latest)
      : [await versions(latest, shown), h("div.card", preview(shown, { visibleRows: 16 }))],
  );
}

async function versions(latest, shown) {
  if (latest.version === 1) return null;
  const { items } = await get(`v1/tables/${latest.id}/versions`, { limit: OFFERED_VERSIONS });
  const numbers = [...new Set([...items.map(({ version }) => version), shown.version])];
  const choices = numbers.map((number) => [number, `Version ${number}${number === latest.version ? " (latest)" : ""}`]);
  const onchange = (event) => go(`tables/${latest.id}`, { version: event.target.value });
  const send = (dry_run) => post(`v1/tables/${latest.id}/rollback`, { version: shown.version }, { query: { dry_run } });
  const rollBack = async () => confirmVersion(await send(true), () => send(false));
  return [
    h("div.row", select(choices, shown.version, { "aria-label": "Version", onchange })),
    shown.version < latest.version &&
      notice(
        "accent",
        h("p", `This is an earlier version. New questions use version ${latest.version}.`),
        can("member") && button("Roll back to this version", rollBack),
      ),
  ];
}
