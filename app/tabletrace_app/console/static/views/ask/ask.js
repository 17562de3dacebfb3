// The start of a question: its dataset or its tables, what they hold, and what could be asked of them.

import { find, get } from "../../api/client.js";
import { go, href, remember } from "../../shell/router.js";
import { button, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { select } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { card, page } from "../../ui/layout.js";
import { deferred, notice } from "../../ui/states.js";
import { startJob } from "../job/starting.js";
import { preview } from "../tables/preview.js";
import { sheets } from "../tables/sheets.js";
import { acceptDrops, dropZone, openUpload } from "../tables/upload.js";
import { composer } from "./composer.js";
import { openPicker, tableTiles } from "./picker.js";

const LAST_DATASET = `tabletrace.dataset ${location.pathname}`;
const ABOUT = "Each answer comes with the steps that computed it and the rows that it rests on.";

/** @type {import("../../shell/router.js").View} */
export default async function ask({ query, signal }) {
  if (!query.tables) {
    const { items: datasets } = await get("v1/datasets", { limit: 200 });
    if (datasets.length) return askDataset(datasets, query, signal);
  }
  const ids = [...new Set((query.tables ?? "").split(","))].filter((id) => /^[\w-]+$/.test(id));
  const tables = (await Promise.all(ids.map((id) => find(`v1/tables/${id}`)))).filter(Boolean);
  const gone = tables.length < ids.length && notice("warn", "A table that this address names has been deleted.");
  const form = questionBox({ table_ids: tables.map((table) => table.id) }, query, signal);
  const choose = (chosen) => go("ask", { tables: chosen.map((table) => table.id).join(","), q: form.text() });
  const add = (table) => choose([...tables, table]);
  const view = tables.length ? withTables(tables, form, { add, choose, gone, signal }) : await welcome(add, gone);
  return acceptDrops(view, (file) => openUpload({ file, done: add }));
}

async function askDataset(datasets, query, signal) {
  const wanted = query.dataset ?? localStorage.getItem(LAST_DATASET);
  const older = /^[\w-]+$/.test(query.dataset ?? "") && !datasets.some(({ id }) => id === wanted);
  if (older) datasets.push(...[await find(`v1/datasets/${wanted}`)].filter(Boolean));
  const newest = datasets.reduce((one, other) => (other.created_at > one.created_at ? other : one));
  const dataset = datasets.find(({ id }) => id === wanted) ?? newest;
  const gone =
    query.dataset && dataset.id !== wanted && notice("warn", "The dataset in this address has been deleted.");
  localStorage.setItem(LAST_DATASET, dataset.id);
  const form = questionBox({ dataset_id: dataset.id }, query, signal);
  form.box.dataset.focus = "";
  const chooser = select(
    datasets.map(({ id, name }) => [id, name]),
    dataset.id,
    {
      "aria-label": "Dataset",
      onchange: () => go("ask", { dataset: chooser.value, q: form.text() }),
    },
  );
  const browse = h("a.button.quiet", { href: href(`datasets/${dataset.id}`) }, "What can I ask?");
  const run = ({ metric_query }) => startJob("v1/jobs", { dataset_id: dataset.id, metric_query });
  const add = (table) => go("ask", { tables: table.id, q: form.text() });
  const upload = (file) => openUpload({ file, done: add });
  const view = page(
    { title: "Ask a question", about: ABOUT },
    gone,
    h(
      "div.card.padded.stack",
      h("div.row", h("span.emblem.small", icon("dataset")), chooser, browse),
      form.element,
      suggestions(`v1/datasets/${dataset.id}`, run, signal),
    ),
    h(
      "div.row.apart.other-ways",
      h("h2", "Or ask about a file"),
      button("Pick a table", () => openPicker([], add), { icon: "table" }),
    ),
    dropZone(upload),
  );
  return acceptDrops(view, upload);
}

function questionBox(about, query, signal) {
  return composer({
    label: "Question",
    text: query.q,
    placeholder: "Ask in plain words, such as “revenue by month in 2024”",
    about,
    onType: (q) => signal.aborted || remember({ q }),
  });
}

async function welcome(add, gone) {
  const { items, next_cursor } = await get("v1/tables", { limit: 12 });
  const more = next_cursor && button("Find a table", () => openPicker([], add), { icon: "search" });
  return page(
    { title: "Ask a question", about: ABOUT, actions: h("a.button", { href: href("datasets/new") }, "Make a dataset") },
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
    h(
      "div.card.padded.stack",
      chosen,
      form.element,
      suggestions(`v1/tables/${tables[0].id}`, ({ question }) => form.ask(question), signal),
    ),
    tables.map(contents),
  );
}

function suggestions(path, onPick, signal) {
  const element = deferred(async () => {
    const { items } = await get(`${path}/suggested-questions`, { limit: 6 }, signal);
    const buttons = items.map((item) => button(item.question, () => onPick(item)));
    return items.length > 0 && h("div.row", { role: "group", "aria-label": "Suggested questions" }, buttons);
  });
  element.classList.add("suggestions");
  return element;
}
