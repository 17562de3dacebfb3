// The databases that datasets are made from.

import { everything, patch, post, remove } from "../../api/client.js";
import { go, href, refresh } from "../../shell/router.js";
import { button, iconButton } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, select } from "../../ui/fields.js";
import { bullets, page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty, notice } from "../../ui/states.js";
import { count } from "../../ui/wording.js";

const PATH = "v1/admin/sources";
const KINDS = { postgresql: "PostgreSQL", mysql: "MySQL or MariaDB", trino: "Trino", sqlite: "SQLite file" };
const ENCRYPTIONS = [
  ["", "The default"],
  ["verify-full", "Required, with its certificate checked"],
  ["require", "Required"],
  ["disable", "Off"],
];

/** @type {import("../../shell/router.js").View} */
export default async function sources() {
  const datasets = Map.groupBy(await everything("v1/datasets"), ({ source_id }) => source_id);
  const link = ({ id, name }) => h("a", { href: href(`datasets/${id}`) }, name);
  const tools = (source) => [
    iconButton(`Disconnect ${source.name}`, "trash", () => confirmRemoval(source, datasets.get(source.id) ?? [], link)),
    iconButton(`Edit ${source.name}`, "edit", () => openConnection(source)),
    h("a.button", { href: href("datasets/new", { source: source.id }) }, "Make a dataset"),
  ];
  const columns = [
    ["Source", ({ name, kind, location }) => [h("strong", name), h("p.muted", `${KINDS[kind]} · ${location}`)], "main"],
    ["Datasets", ({ id }) => datasets.get(id)?.map((each) => h("p", link(each))), "minor"],
    ["Actions", tools, "actions"],
  ];
  const actions = button("Connect a database", () => openConnection(), { icon: "plus", kind: "primary" });
  const none = empty("plug", "No sources yet", "Connect a database with a login that can only read.");
  return page(
    { title: "Sources", about: "The databases that datasets are made from.", actions },
    h("div.card", pagedList({ path: PATH, columns, none })),
  );
}

/** The address is never shown again, so an edit takes a whole new one, or none. */
function openConnection(source) {
  const name = input(source?.name, { required: true, maxlength: 200, name: "name" });
  const kind = select(Object.entries(KINDS), source?.kind, { onchange: arrange });
  const [host, database, user, file] = ["db.example.com:5432", null, null, "/data/shop.db"].map((placeholder) =>
    input("", { placeholder }),
  );
  const password = input("", { type: "password", autocomplete: "new-password" });
  const encryption = select(ENCRYPTIONS);
  const server = h(
    "div.stack",
    h("div.options", field("Host and port", host), field("Database", database)),
    h("div.options", field("User", user), field("Password", password)),
    field("Encryption", encryption),
  );
  const onDisk = field("File", file, "Its full path on the service's machine.");

  function arrange() {
    const isFile = kind.value === "sqlite";
    [server.hidden, onDisk.hidden] = [isFile, !isFile];
    for (const control of [host, database, user, file]) control.required = !source && (control === file) === isFile;
  }

  function url() {
    if (kind.value === "sqlite") return file.value.trim() && `sqlite:///${file.value.trim()}`;
    if (![host, database, user, password].some(({ value }) => value)) return "";
    const login = [user.value.trim(), password.value].filter(Boolean).map(encodeURIComponent).join(":");
    const options = encryption.value && `?sslmode=${encryption.value}`;
    return `${kind.value}://${login}@${host.value.trim()}/${database.value.trim()}${options}`;
  }

  arrange();
  const body = () => ({ name: name.value, url: url() || undefined });
  const form = source
    ? {
        title: `Edit ${source.name}`,
        action: "Save",
        submit: () => patch(`${PATH}/${source.id}`, body()),
        done: refresh,
      }
    : {
        title: "Connect a database",
        action: "Connect",
        submit: () => post(PATH, body()),
        done: ({ id }) => go("datasets/new", { source: id }),
      };
  const keep = source && h("p.hint", `Leave the rest blank to stay connected to ${source.location}.`);
  openDialog(form, field("Name", name), keep, field("Kind", kind), server, onDisk);
}

async function confirmRemoval({ id, name }, datasets, link) {
  const imports = await everything("v1/admin/imports", { source_id: id });
  const effects = [
    ...datasets.map((each) => [
      link(each),
      each.mode === "live" ? " will stop answering." : " will keep its rows, and go out of date.",
    ]),
    ...(imports.length ? [`${count(imports.length, "table")} can no longer be read again.`] : []),
  ];
  openDialog(
    {
      title: `Disconnect ${name}?`,
      action: "Disconnect",
      danger: true,
      submit: () => remove(`${PATH}/${id}`),
      done: refresh,
    },
    h("p", "Its address and its password are forgotten. The database itself is not touched."),
    effects.length > 0 && notice("warn", bullets(effects)),
  );
}
