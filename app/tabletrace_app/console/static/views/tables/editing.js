// The forms that change a table's definitions. Each sends one merge patch.

import { patch } from "../../api/client.js";
import { refresh } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, linesOf, select, textarea, textOf } from "../../ui/fields.js";
import { isNumeric } from "../../ui/numbers.js";
import { toast } from "../../ui/toast.js";

export const MONTHS = Array.from({ length: 12 }, (_, month) =>
  new Date(2000, month).toLocaleString("en", { month: "long" }),
);

const ONE_A_LINE = "One on each line.";

/**
 * A definition may spell its column in another case.
 * @returns {object} With `spelt`, the name that it is kept under.
 */
export function definitionOf(table, { name }) {
  const found = Object.entries(table.definitions.columns).find(([spelt]) => spelt.toLowerCase() === name.toLowerCase());
  return { spelt: found?.[0] ?? name, synonyms: [], labels: {}, ...found?.[1] };
}

function saved() {
  toast("Saved. Later questions will use it.");
  return refresh();
}

function openEditor(table, title, changes, ...fields) {
  openDialog(
    { title, action: "Save", submit: async () => patch(`v1/tables/${table.id}`, changes()), done: saved },
    fields,
  );
}

/** A patch of one measure or key, which leaves alone what others have edited meanwhile. Without `entry`, it removes. */
function withEntry(table, list, old, entry = null) {
  const nameOf = (item) => (list === "keys" ? item.column : item.name);
  const name = nameOf(old ?? entry);
  const others = table.definitions[list].filter((item) => item !== old);
  // A column may have several keys, which a patch by name would change together.
  if (others.some((item) => nameOf(item).toLowerCase() === name.toLowerCase())) {
    return { [list]: entry ? [...others, entry] : others };
  }
  return { [list]: { [name]: entry } };
}

export function editTable(table) {
  const now = table.definitions;
  const dates = table.columns.filter(({ type }) => type.startsWith("date")).map(({ name }) => name);
  const name = input(table.name, { required: true, maxlength: 200 });
  const caption = input(table.caption, { maxlength: 2000 });
  const description = textarea(now.description);
  const synonyms = textarea(now.synonyms.join("\n"));
  const date = select([["", "Not set"], ...dates], now.default_date_column);
  const month = select([["", "Not set"], ...MONTHS.map((each, at) => [at + 1, each])], now.fiscal_year_start);
  const changes = () => ({
    name: name.value,
    caption: textOf(caption),
    description: textOf(description),
    synonyms: linesOf(synonyms),
    default_date_column: date.value || null,
    fiscal_year_start: Number(month.value) || null,
  });
  openEditor(
    table,
    "About the table",
    changes,
    field("Name", name),
    field("Caption", caption),
    field("Description", description),
    field("A row is called", synonyms, `Such as “deal”. ${ONE_A_LINE}`),
    field("Default date", date, "The column that “in 2024” refers to."),
    field("Fiscal year opens in", month),
  );
}

export function editColumn(table, column) {
  const now = definitionOf(table, column);
  const description = textarea(now.description);
  const synonyms = textarea(now.synonyms.join("\n"));
  const unit = input(now.unit, { placeholder: column.unit });
  const labels = textarea(
    Object.entries(now.labels)
      .map((pair) => pair.join(" = "))
      .join("\n"),
  );
  const changes = () => {
    const removed = Object.keys(now.labels).map((value) => [value, null]);
    const coded = Object.fromEntries([...removed, ...linesOf(labels).map(labelOf)]);
    const definition = {
      description: textOf(description),
      synonyms: linesOf(synonyms),
      unit: textOf(unit),
      labels: coded,
    };
    return { columns: { [now.spelt]: definition } };
  };
  openEditor(
    table,
    `Column ${column.name}`,
    changes,
    field("Description", description),
    field("Synonyms", synonyms, `Other names for it. ${ONE_A_LINE}`),
    field("Unit", unit),
    field("Coded values", labels, `Such as “A = Active”. ${ONE_A_LINE}`),
  );
}

function labelOf(line) {
  const parts = line.match(/^(.+?) = (.+)$/) ?? line.match(/^(.+?)=(.+)$/);
  if (!parts) throw new Error(`Write “${line}” as a value, an equals sign, and what it means.`);
  return [parts[1].trim(), parts[2].trim()];
}

export function editMeasure(table, old) {
  const name = input(old?.name, { required: true });
  const expression = textarea(old?.expression, { required: true, class: "mono", spellcheck: "false" });
  const description = textarea(old?.description);
  const synonyms = textarea(old?.synonyms.join("\n"));
  const unit = input(old?.unit);
  const hint = [
    h("p", "Column names go in double quotes, and text in single quotes."),
    h("p", "For each row: ", h("code", '"Unit Price" * "Quantity"')),
    h("p", "Over rows: ", h("code", 'sum("Profit") / sum("Sales")')),
  ];
  const measure = () => ({
    name: textOf(name),
    expression: textOf(expression),
    description: textOf(description),
    synonyms: linesOf(synonyms),
    unit: textOf(unit),
  });
  const submit = async () => {
    try {
      return await patch(`v1/tables/${table.id}`, withEntry(table, "measures", old, measure()));
    } catch (error) {
      const isMisquoted = ({ name }) => [expression.value, error.message].every((text) => text.includes(`'${name}'`));
      const column = error.code === "invalid_definitions" && table.columns.find(isMisquoted);
      if (!column) throw error;
      throw new Error(`In single quotes, '${column.name}' is text. For the column, write ${quoted(column.name)}.`);
    }
  };
  openDialog(
    { title: old ? `Measure ${old.name}` : "New measure", action: "Save", submit, done: saved },
    field("Name", name),
    h("div.stack.tight", field("Expression", expression, hint), columnInserter(table, expression)),
    field("Description", description),
    field("Synonyms", synonyms, ONE_A_LINE),
    field("Unit", unit),
  );
}

function quoted(name) {
  return `"${name.replaceAll('"', '""')}"`;
}

function columnInserter(table, expression) {
  const insert = () => {
    const { selectionStart, selectionEnd } = expression;
    expression.setRangeText(quoted(chooser.value), selectionStart, selectionEnd, "end");
    expression.focus();
  };
  const chooser = select(
    table.columns.map(({ name }) => name),
    table.columns.find(({ type }) => isNumeric(type))?.name,
    { "aria-label": "Column to insert" },
  );
  return h("div.row.inserter", chooser, button("Insert", insert, { icon: "plus" }));
}

export function editKey(table, old) {
  const column = select(
    table.columns.map(({ name }) => name),
    old?.column,
  );
  const other = input(old?.table, { required: true });
  const references = input(old?.references, { required: true });
  openEditor(
    table,
    old ? `Key ${old.column}` : "New key",
    () => withEntry(table, "keys", old, { column: column.value, table: textOf(other), references: textOf(references) }),
    field("Column", column),
    field("Other table", other, "Its name or its id."),
    field("Its column", references),
  );
}

export function removeEntry(table, list, item, name) {
  const submit = () => patch(`v1/tables/${table.id}`, withEntry(table, list, item));
  const form = { title: `Remove ${name}?`, action: "Remove", danger: true, submit, done: saved };
  openDialog(form, h("p", "Earlier answers and saved questions keep the definitions that they had."));
}

/** Gives the definition of a column that has gone to another, as after a rename. */
export function moveDefinition(table, gone) {
  const free = table.columns.filter((column) => !(definitionOf(table, column).spelt in table.definitions.columns));
  const column = select(free.map(({ name }) => name));
  const changes = () => ({ columns: { [gone]: null, [column.value]: table.definitions.columns[gone] } });
  openEditor(table, `Move the definition of ${gone}`, changes, field("Column", column));
}

/** @param {object} table @param {{field: string, name: string | null}} broken One of its `broken_definitions`. */
export async function dropBroken(table, { field: place, name }) {
  const others = table.definitions.entities?.filter((entity) => entity.name !== name);
  const without = place === "entities" ? others : name === null ? null : { [name]: null };
  await patch(`v1/tables/${table.id}`, { [place]: without });
  await saved();
}
