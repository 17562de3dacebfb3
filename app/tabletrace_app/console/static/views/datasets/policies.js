// Which rows and columns of a dataset a token's user may see.

import { get, put } from "../../api/client.js";
import { refresh } from "../../shell/router.js";
import { badge, button, iconButton } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, select } from "../../ui/fields.js";
import { card } from "../../ui/layout.js";
import { listTable, searchedList } from "../../ui/lists.js";
import { capital, forPeople, listed } from "../../ui/plain.js";
import { deferred } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { trial } from "./trying.js";

const ROWS = { all: ["All rows", "plain"], some: ["Their own rows", "accent"], none: ["Closed", "warn"] };
const RULES = {
  rows: ({ table, column, attribute }) => [
    "Only rows where ",
    h("strong", `${table} · ${column}`),
    " is the user's ",
    h("strong", attribute),
  ],
  hidden_columns: ({ table, column }) => ["Hide ", h("strong", `${table} · ${column}`)],
  roles: ({ table, column }) => ["The rows of ", h("strong", table), " go by ", h("strong", column)],
  open_tables: (table) => ["Everyone sees all of ", h("strong", table)],
};

/** @param {object} dataset */
export async function policies(dataset) {
  const path = `v1/datasets/${dataset.id}/policies`;
  const report = await get(path);
  // Read again, so that a rule which another admin has just added is not lost.
  const change = async (list, edit) => {
    const now = withNewColumnsListed(await get(path));
    await put(path, { ...now, [list]: edit(now[list]) });
  };
  const saved = () => {
    toast("Saved. It holds for every token now.");
    return refresh();
  };
  const adder = (list, title, more = () => ({}), fields = [], table) => {
    const column = columnFields(dataset, table);
    const submit = () => change(list, (rules) => [...rules, { ...column.values(), ...more() }]);
    openDialog({ title, action: "Save", submit, done: saved }, column.fields, fields);
  };
  const limitRows = () => {
    const attribute = input(report.rows[0]?.attribute, { required: true, maxlength: 200, placeholder: "region" });
    const hint = "What your backend calls it in a token. A user sees the rows that hold one of their values.";
    adder(
      "rows",
      "Limit rows",
      () => ({ attribute: attribute.value.trim() }),
      field("Must match the user's", attribute, hint),
    );
  };
  const confirm = (title, action, words, list, edit) =>
    openDialog({ title, action, danger: true, submit: () => change(list, edit), done: saved }, h("p", null, words));
  const remover = ([list, rule]) =>
    iconButton("Remove this rule", "trash", () =>
      confirm(
        "Remove this rule?",
        "Remove",
        [RULES[list](rule), ". Every token is affected at once, and may see more."],
        list,
        (rules) => rules.filter((each) => JSON.stringify(each) !== JSON.stringify(rule)),
      ),
    );
  const opener = ({ name, rows }) =>
    rows === "none" &&
    button("Open it", () =>
      confirm(
        `Open ${name}?`,
        "Open it",
        "Every user will see all its rows, unless it refers to rows that are limited.",
        "open_tables",
        (names) => [...names, name],
      ),
    );
  const shower = ({ name, new_columns }) =>
    new_columns.length > 0 &&
    button("Show new columns", () =>
      confirm(
        `Show the new columns of ${name}?`,
        "Show",
        `Users will see ${listed(new_columns)}.`,
        "hidden_columns",
        (rules) => rules.filter(({ table, column }) => table !== name || !new_columns.includes(column)),
      ),
    );
  const chooser = ({ name, confined_by }) =>
    Object.values(confined_by).some((columns) => columns.length > 1) &&
    button("Choose a key", () => adder("roles", "Which key decides?", undefined, [], name));

  const rules = Object.keys(RULES).flatMap((list) => report[list].map((rule) => [list, rule]));
  const actions = [
    button("Hide a column", () => adder("hidden_columns", "Hide a column")),
    button("Limit rows", limitRows, { icon: "plus" }),
  ];
  const about = rules.length
    ? "They apply to tokens, which your backend makes for its users. A key sees everything."
    : "There are none, so a token sees the whole dataset.";
  const ruleColumns = [
    ["Rule", ([list, rule]) => RULES[list](rule), "main"],
    ["Actions", remover, "actions"],
  ];
  const tableColumns = [
    [
      "Table",
      (table) => [
        h("strong", table.name),
        access(table),
        h("div.row.optional", null, opener(table), chooser(table), shower(table)),
      ],
      "main",
    ],
    ["Rows", ({ rows }) => badge(...ROWS[rows]), "figure"],
  ];
  return [
    card({ title: "Rules", about, actions }, rules.length > 0 && listTable(ruleColumns, rules)),
    trial(dataset, [...new Set(report.rows.map(({ attribute }) => attribute))]),
    card({ title: "What a user sees" }, searchedList("Search tables", tableColumns, report.tables)),
  ];
}

/** Setting policies shows every new column that they do not list, and an edit of another rule must not do that. */
function withNewColumnsListed(report) {
  const added = report.tables.flatMap((each) => each.new_columns.map((column) => ({ table: each.name, column })));
  return { ...report, hidden_columns: [...report.hidden_columns, ...added] };
}

function access({ confined_by, hidden_columns, reason }) {
  const lines = [
    ...Object.entries(confined_by).map(([attribute, columns]) => `By their ${attribute}, through ${listed(columns)}.`),
    hidden_columns.length > 0 && `Without ${listed(hidden_columns)}.`,
    reason && capital(forPeople(reason)),
  ];
  return lines.filter(Boolean).map((line) => h("p.muted", line));
}

function columnFields({ tables }, chosen) {
  const table = select(
    tables.map(({ name }) => name),
    chosen,
    { onchange: () => holder.reload() },
  );
  let column;
  const holder = deferred(async () => {
    const { columns } = await get(`v1/tables/${tables.find(({ name }) => name === table.value).id}`);
    column = select(columns.map(({ name }) => name));
    return field("Column", column);
  });
  return { fields: [field("Table", table), holder], values: () => ({ table: table.value, column: column?.value }) };
}
