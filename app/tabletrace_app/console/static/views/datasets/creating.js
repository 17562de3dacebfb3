// Making a dataset, of uploaded tables or of a source's schema.

import { everything, get, post } from "../../api/client.js";
import { can } from "../../api/session.js";
import { go, href } from "../../shell/router.js";
import { checklist } from "../../ui/checklist.js";
import { h } from "../../ui/dom.js";
import { field, input, select } from "../../ui/fields.js";
import { form } from "../../ui/forms.js";
import { page } from "../../ui/layout.js";
import { deferred, notice } from "../../ui/states.js";
import { fullName } from "../tables/naming.js";
import { calendarFields, scheduleField } from "./settings.js";

const MODES = [
  ["import", "Copy the rows here"],
  ["live", "Leave the rows in the database, and ask it live"],
];

/** @type {import("../../shell/router.js").View} */
export default async function creating({ query }) {
  const sources = can("admin") ? await everything("v1/admin/sources") : [];
  const name = input(sources.find(({ id }) => id === query.source)?.name, { required: true, maxlength: 200 });
  name.dataset.focus = "";
  const origins = [["", "Tables that were uploaded"], ...sources.map(({ id, name }) => [id, `The database ${name}`])];
  const origin = select(origins, sources.some(({ id }) => id === query.source) ? query.source : "", {
    onchange: () => {
      schemaName = null;
      contents.reload();
    },
  });
  let schemaName = null;
  let chosen;

  const contents = deferred(async () => {
    chosen = null;
    const part = origin.value ? await ofSource(origin.value, schemaName, changeSchema) : await ofUploads();
    chosen = part.body;
    return h("div.stack", part.fields);
  });
  function changeSchema(event) {
    schemaName = event.target.value || null;
    contents.reload();
  }

  const calendar = calendarFields({});
  const submit = async () => {
    if (!chosen || contents.ariaBusy) throw new Error("Its tables have not been listed yet.");
    const { id } = await post("v1/datasets", { name: name.value, ...chosen(), ...calendar.values() });
    go(`datasets/${id}`);
  };
  const connect = can("admin") && h("a", { href: href("sources") }, "Connect a database");
  const fields = [field("Name", name), field("Made of", origin, connect), contents, calendar.element];
  return page(
    { title: "Make a dataset", about: "Questions then need no tables picked.", back: ["Datasets", href("datasets")] },
    h("div.card.padded.narrow", form({ action: "Make the dataset", submit }, fields)),
  );
}

function some({ values }) {
  if (!values().length) throw new Error("Choose at least one table.");
  return values();
}

async function ofUploads() {
  const tables = await everything("v1/tables");
  const list = checklist(
    "Tables",
    tables.map((table) => [table.id, fullName(table)]),
  );
  const none = notice("accent", "There are no tables yet. ", h("a", { href: href("tables") }, "Upload some first."));
  return { fields: tables.length ? list.element : none, body: () => ({ table_ids: some(list) }) };
}

async function ofSource(sourceId, schema, onchange) {
  const path = `v1/admin/sources/${sourceId}/tables`;
  const { items, schemas, next_cursor } = await get(path, { schema });
  const names = (next_cursor ? await everything(path, { schema }) : items).map(({ name }) => name);
  const list = checklist(
    "Tables",
    names.map((name) => [name, name]),
    names,
  );
  const [mode, schedule] = [select(MODES), scheduleField(null)];
  const fields = [
    field("Schema", select([["", "The connection's own"], ...schemas], schema, { onchange })),
    names.length ? list.element : notice("warn", "This schema has no tables or views."),
    field("Rows", mode, "A copy answers faster, and a live dataset is never out of date."),
    schedule.element,
  ];
  const body = () => ({ source_id: sourceId, schema, tables: some(list), mode: mode.value, ...schedule.values() });
  return { fields, body };
}
