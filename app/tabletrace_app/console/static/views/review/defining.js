// Saying what a missing word means, and asking its questions again.

import { get, patch } from "../../api/client.js";
import { href, refresh } from "../../shell/router.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { field, input, select, textarea } from "../../ui/fields.js";
import { listTable } from "../../ui/lists.js";
import { forPeople } from "../../ui/plain.js";
import { deferred } from "../../ui/states.js";
import { clipped } from "../../ui/wording.js";
import { confirmChange, testChange } from "../datasets/changing.js";
import { reachOf, readModel, titled } from "../datasets/model.js";
import { requestOf } from "../job/actions.js";
import { askAndWait } from "../job/starting.js";
import { stateBadge } from "../job/sureness.js";
import { summaryOf, titleOf } from "../job/wording.js";
import { definitionOf } from "../tables/editing.js";

/** @typedef {{label: string, fields: HTMLElement[], change: () => object}} Way A kind of meaning. */

/** @param {object} miss */
export async function openDefinition(miss) {
  const word = input(miss.word, { required: true, maxlength: 100 });
  const said = () => word.value.trim();
  const dataset = miss.dataset_id && (await get(`v1/datasets/${miss.dataset_id}`));
  const model = dataset && (await readModel(dataset.id));
  const title = miss.word ? `What does “${miss.word}” mean?` : "Define a word";
  if (!model) return openForTables(miss, title, word, said);
  const { fields, change } = oneOf(inModel(dataset, model.document, said));
  const submit = async () => [change(), await testChange(dataset, change(), model.tag)];
  const done = ([document, report]) => confirmChange(dataset, document, { report, done: () => askAllAgain(miss) });
  const draft = model.isDraft && h("p.hint", "This also applies the drafted model, which has not been reviewed.");
  openDialog({ title, action: "Continue", submit, done }, field("Word", word), fields, draft);
}

async function openForTables(miss, title, word, said) {
  const tables = await Promise.all(miss.table_ids.map((id) => get(`v1/tables/${id}`)));
  const holder = h("div.stack");
  let change;
  const show = () => {
    const ways = oneOf(
      inTable(
        tables.find(({ id }) => id === table.value),
        said,
      ),
    );
    change = ways.change;
    fill(holder, ways.fields);
  };
  const table = select(
    tables.map(({ id, name }) => [id, name]),
    null,
    { onchange: show },
  );
  show();
  const submit = () => patch(`v1/tables/${table.value}`, change());
  openDialog(
    { title, action: "Save", submit, done: () => askAllAgain(miss) },
    field("Word", word),
    tables[1] && field("Table", table),
    holder,
  );
}

/** @param {Way[]} ways */
function oneOf(ways) {
  const holder = h("div.stack", ways[0].fields);
  const kind = select(
    ways.map(({ label }, at) => [at, label]),
    null,
    { onchange: () => fill(holder, ways[kind.value].fields) },
  );
  return { fields: [field("It means", kind), holder], change: () => ways[kind.value].change() };
}

/** @param {object} dataset @param {object} document @param {() => string} said @returns {Way[]} */
function inModel(dataset, document, said) {
  const required = { required: true };
  const usable = Object.entries(document.metrics).filter(([, metric]) => !metric.refused);
  const metricChoices = [["", "Choose…"], ...usable.map(([name, metric]) => [name, titled(name, metric)])];
  const dimensions = Object.entries(document.models).flatMap(([home, model]) =>
    Object.entries(model.dimensions ?? {}).map(([name, each]) => ({
      home,
      name,
      text: `${titled(home, model)}: ${titled(name, each)}`,
    })),
  );
  const dimensionChoices = [["", "Choose…"], ...dimensions.map(({ text }, at) => [at, text])];
  const edited = (edit) => () => {
    const copy = structuredClone(document);
    edit(copy);
    return copy;
  };
  const rename = (thing) => (thing.synonyms = [...(thing.synonyms ?? []), said()]);
  const create = (metrics, metric) => {
    const stem =
      said()
        .normalize("NFKD")
        .toLowerCase()
        .match(/[a-z][a-z0-9]*/g)
        ?.join("_") ?? "metric";
    let name = stem;
    for (let number = 2; Object.hasOwn(metrics, name); number++) name = `${stem}_${number}`;
    metrics[name] = { label: said(), ...metric };
  };

  const [metric, base] = [0, 1].map(() => select(metricChoices, "", required));
  const dimension = select(dimensionChoices, "", required);
  const things = select(
    [["", "Choose…"], ...Object.entries(document.models).map(([name, each]) => [name, titled(name, each)])],
    "",
    required,
  );
  const condition = conditionFields(dataset, base);
  const expression = textarea("", { ...required, class: "mono", spellcheck: "false" });
  const narrowed = ({ metrics }) => {
    const whole = metrics[base.value];
    const unnamed = Object.entries(whole).filter(([key]) => !["label", "description", "synonyms"].includes(key));
    create(metrics, { ...Object.fromEntries(unnamed), filter: [...(whole.filter ?? []), condition.sql()] });
  };
  const example = usable
    .slice(0, 2)
    .map(([name]) => name)
    .join(" - ");
  return [
    {
      label: "A metric that exists",
      fields: [field("Metric", metric)],
      change: edited(({ metrics }) => rename(metrics[metric.value])),
    },
    {
      label: "A part of a metric",
      fields: [field("Metric", base), condition.element],
      change: edited(narrowed),
    },
    {
      label: "A formula of metrics",
      fields: [field("Formula", expression, `Such as: ${example}`)],
      change: edited(({ metrics }) => create(metrics, { expr: expression.value })),
    },
    {
      label: "Something to break down by",
      fields: [field("Dimension", dimension)],
      change: edited(({ models }) =>
        rename(models[dimensions[dimension.value].home].dimensions[dimensions[dimension.value].name]),
      ),
    },
    {
      label: "The rows of a table",
      fields: [field("Table", things)],
      change: edited(({ models }) => rename(models[things.value])),
    },
  ];
}

/** Offers the dimensions that the chosen metric reaches, and their values where they are few. */
function conditionFields(dataset, metric) {
  const test = select([
    ["=", "is"],
    ["<>", "is not"],
  ]);
  let dimension, value;
  const element = deferred(async () => {
    if (!metric.value) return null;
    const { dimensions, valuesOf } = await reachOf(dataset.id, metric.value);
    const holder = h("div.options");
    const showValues = () => {
      const few = valuesOf(dimension.value);
      value = few ? select(few) : input("", { required: true });
      fill(holder, field("Test", test), field("Value", value));
    };
    dimension = select([["", "Choose…"], ...dimensions], "", { required: true, onchange: showValues });
    showValues();
    return h("div.stack", field("Only where", dimension), holder);
  });
  metric.addEventListener("change", element.reload);
  const sql = () => `{{ Dimension('${dimension.value}') }} ${test.value} '${value.value.trim().replaceAll("'", "''")}'`;
  return { element, sql };
}

/** @param {object} table @param {() => string} said @returns {Way[]} */
function inTable(table, said) {
  const required = { required: true };
  const [column, coded] = [0, 1].map(() =>
    select([["", "Choose…"], ...table.columns.map(({ name }) => name)], "", required),
  );
  const [value, expression] = [input("", required), textarea("", { ...required, class: "mono", spellcheck: "false" })];
  const ofColumn = (chooser, edit) => () => {
    const now = definitionOf(table, { name: chooser.value });
    return { columns: { [now.spelt]: edit(now) } };
  };
  return [
    {
      label: "A column",
      fields: [field("Column", column)],
      change: ofColumn(column, ({ synonyms }) => ({ synonyms: [...synonyms, said()] })),
    },
    {
      label: "A value in a column",
      fields: [field("Column", coded), field("Value", value, "As its cells have it.")],
      change: ofColumn(coded, () => ({ labels: { [value.value.trim()]: said() } })),
    },
    {
      label: "A formula",
      fields: [field("Formula", expression, 'Column names go in double quotes, as in "Unit Price" * "Quantity".')],
      change: () => ({ measures: { [said()]: { name: said(), expression: expression.value } } }),
    },
    { label: "The table's rows", fields: [], change: () => ({ synonyms: [...table.definitions.synonyms, said()] }) },
  ];
}

/** Shows what each question gets now. Those that are answered leave the list. @param {object} miss */
export function askAllAgain({ questions }) {
  const again = async (jobId) => {
    const { path, body } = requestOf(await get(`v1/jobs/${jobId}`));
    return askAndWait(path, body);
  };
  const outcome = async ({ job_id, question }) => {
    const job = await again(job_id).catch((error) => error);
    if (job instanceof Error) return [[question, h("p.muted", forPeople(job.message))], null];
    return [
      [
        h("a", { href: href(`jobs/${job.id}`) }, clipped(titleOf(job), 200)),
        h("p.muted", clipped(summaryOf(job), 200)),
      ],
      stateBadge(job),
    ];
  };
  const results = deferred(async () => {
    const rows = [];
    for (const each of questions) rows.push(await outcome(each));
    return h(
      "div.card",
      listTable(
        [
          ["Question", (row) => row[0], "main"],
          ["Now", (row) => row[1]],
        ],
        rows,
      ),
    );
  });
  const dialog = openDialog({ title: "Asked again" }, results);
  dialog.classList.add("wide");
  dialog.addEventListener("close", refresh);
}
