// The start of a question: its tables, what they hold, and what could be asked of them.

import { find, get } from "../../api/client.js";
import { go, remember } from "../../shell/router.js";
import { button, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { card, page } from "../../ui/layout.js";
import { deferred, notice } from "../../ui/states.js";
import { preview } from "../tables/preview.js";
import { sheets } from "../tables/sheets.js";
import { acceptDrops, dropZone, openUpload } from "../tables/upload.js";
import { composer } from "./composer.js";
import { openPicker, tableTiles } from "./picker.js";

/** @type {import("../../shell/router.js").View} */
export default async function ask({ query, signal }) {
  const ids = [...new Set((query.tables ?? "").split(","))].filter((id) => /^[\w-]+$/.test(id));
  const tables = (await Promise.all(ids.map((id) => find(`v1/tables/${id}`)))).filter(Boolean);
  const gone = tables.length < ids.length && notice("warn", "A table that this address names has been deleted.");
  const form = composer({
    label: "Question",
    text: query.q,
    placeholder: "Ask in plain words, such as “total revenue by month in 2024”",
    about: { table_ids: tables.map((table) => table.id) },
    onType: (q) => signal.aborted || remember({ q }),
  });
  const choose = (chosen) => go("ask", { tables: chosen.map((table) => table.id).join(","), q: form.text() });
  const add = (table) => choose([...tables, table]);
  const view = tables.length ? withTables(tables, form, { add, choose, gone, signal }) : await welcome(add, gone);
  return acceptDrops(view, (file) => openUpload({ file, done: add }));
}

async function welcome(add, gone) {
  const { items, next_cursor } = await get("v1/tables", { limit: 12 });
  const more = next_cursor && button("Find a table", () => openPicker([], add), { icon: "search" });
  return page(
    {
      title: "Ask a question",
      about: "Each answer comes with the steps that computed it and the cells that it rests on.",
    },
    gone,
    dropZone((file) => openUpload({ file, done: add })),
    items.length > 0 && [h("div.row.apart", h("h2", "Or pick a table"), more), tableTiles(items, add)],
  );
}

function withTables(tables, form, { add, choose, gone, signal }) {
  const chip = (table) => {
    const leaveOut = iconButton(`Leave out ${table.name}`, "close", () =>
      choose(tables.filter((each) => each !== table)),
    );
    return h("span.chip", icon("table"), h("span", table.name), leaveOut);
  };
  const chosen = h(
    "div.row",
    tables.map(chip),
    button("Add a table", () => openPicker(tables, add), { icon: "plus", kind: "quiet" }),
    button("Upload", () => openUpload({ done: add }), { icon: "upload", kind: "quiet" }),
  );
  const contents = (table) => {
    const others = sheets(table, (sheet) => choose(tables.map((each) => (each === table ? sheet : each))));
    return card({ title: table.name, about: table.caption }, others, preview(table, { visibleRows: 8 }));
  };
  form.box.dataset.focus = "";
  return page(
    { title: "Ask a question" },
    gone,
    h("div.card.padded.stack", chosen, form.element, suggestions(tables[0], form, signal)),
    tables.map(contents),
  );
}

function suggestions(table, form, signal) {
  const element = deferred(async () => {
    const { items } = await get(`v1/tables/${table.id}/suggested-questions`, { limit: 6 }, signal);
    const buttons = items.map(({ question }) => button(question, () => form.ask(question)));
    return items.length > 0 && h("div.row", { role: "group", "aria-label": "Suggested questions" }, buttons);
  });
  element.classList.add("suggestions");
  return element;
}
