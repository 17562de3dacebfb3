// What users have said about a table: its description, columns, measures and keys.

import { can } from "../../api/session.js";
import { badge, button, iconButton } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { input } from "../../ui/fields.js";
import { card, facts, padded } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";
import {
  definitionOf,
  dropBroken,
  editColumn,
  editKey,
  editMeasure,
  editTable,
  MONTHS,
  moveDefinition,
  removeEntry,
} from "./editing.js";

const SHOWN_COLUMNS = 100;

/** @param {object} table At its latest version. */
export function definitions(table) {
  return [outdated(table), about(table), measures(table), keys(table), columns(table)];
}

const editor = (build) => can("member") && build();

function outdated(table) {
  const names = new Set(table.columns.map(({ name }) => name.toLowerCase()));
  const tools = (broken) =>
    h(
      "div.row",
      broken.field === "columns" &&
        !names.has(broken.name.toLowerCase()) &&
        button("Move to another column", () => moveDefinition(table, broken.name)),
      button("Remove this definition", () => dropBroken(table, broken)),
    );
  return table.broken_definitions.map((broken) =>
    notice(
      "warn",
      h("p", `Answers that depend on this are withheld until it is repaired: ${broken.detail}.`),
      editor(() => tools(broken)),
    ),
  );
}

function about(table) {
  const { description, synonyms, default_date_column, fiscal_year_start } = table.definitions;
  const unset = () => h("span.muted", "Not set");
  return card(
    { title: "About the table", actions: editor(() => button("Edit", () => editTable(table), { icon: "edit" })) },
    padded(
      facts([
        ["Description", description || unset()],
        ["A row is called", synonyms.join(", ") || unset()],
        ["Default date", default_date_column || unset()],
        ["Fiscal year opens in", MONTHS[fiscal_year_start - 1] ?? unset()],
      ]),
    ),
  );
}

/** A card for one of the definitions' lists. */
function entries(table, { list, noun, title, about, edit, nameOf, columns }) {
  const items = table.definitions[list];
  const tools = (item) => [
    iconButton(`Edit the ${noun} ${nameOf(item)}`, "edit", () => edit(table, item)),
    iconButton(`Remove the ${noun} ${nameOf(item)}`, "trash", () =>
      removeEntry(table, list, item, `the ${noun} ${nameOf(item)}`),
    ),
  ];
  const actions = editor(() => button(`Add a ${noun}`, () => edit(table), { icon: "plus" }));
  const all = [...columns, ["Actions", (item) => editor(() => tools(item)), "actions"]];
  return card({ title, about, actions }, items.length > 0 && listTable(all, items));
}

function measures(table) {
  return entries(table, {
    list: "measures",
    noun: "measure",
    title: "Measures",
    about: "Figures with a name of your own, such as net revenue, that questions can then use.",
    edit: editMeasure,
    nameOf: (measure) => measure.name,
    columns: [
      ["Name", ({ name, description }) => [h("strong", name), description && h("p.muted", description)]],
      ["Expression", (measure) => h("code", measure.expression), "main"],
      ["Also called", (measure) => measure.synonyms.join(", "), "minor"],
      ["Unit", (measure) => measure.unit, "minor"],
    ],
  });
}

function keys(table) {
  return entries(table, {
    list: "keys",
    noun: "key",
    title: "Keys",
    about: "Columns that identify rows of another table, so that a question can join the two.",
    edit: editKey,
    nameOf: (key) => key.column,
    columns: [
      ["Column", (key) => h("strong", key.column)],
      ["Refers to", (key) => h("code", `${key.table}.${key.references}`), "main"],
    ],
  });
}

function columns(table) {
  const meaning = (column) => {
    const { description, synonyms, labels } = definitionOf(table, column);
    const coded = Object.entries(labels).map((pair) => pair.join(" = "));
    return [
      description,
      synonyms.length > 0 && h("p.muted", `Also called ${synonyms.join(", ")}`),
      coded.length > 0 && h("p.muted", coded.join(", ")),
    ];
  };
  const shown = [
    ["Column", (column) => h("strong", column.name)],
    ["Type", ({ type, unit }) => badge(unit ? `${type} · ${unit}` : type), "minor"],
    ["Meaning", meaning, "main"],
    ["Blank", (column) => figure(column.null_count), "figure", "minor"],
    ["Not of its type", (column) => figure(column.odd_count), "figure", "minor"],
    [
      "Actions",
      (column) => editor(() => iconButton(`Edit the column ${column.name}`, "edit", () => editColumn(table, column))),
      "actions",
    ],
  ];
  const holder = h("div");
  const show = (words) => {
    const found = table.columns.filter(({ name }) => name.toLowerCase().includes(words.toLowerCase()));
    const more =
      found.length > SHOWN_COLUMNS && `The first ${SHOWN_COLUMNS} of ${figure(found.length)}. Search for the others.`;
    const note = found.length ? more : "No column has that name.";
    fill(holder, listTable(shown, found.slice(0, SHOWN_COLUMNS)), note && h("p.card-foot.muted", note));
  };
  show("");
  const label = "Search columns";
  const search = input("", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    oninput: () => show(search.value),
  });
  return card(
    { title: "Columns", about: "Descriptions and synonyms let questions use your own words.", actions: search },
    holder,
  );
}
