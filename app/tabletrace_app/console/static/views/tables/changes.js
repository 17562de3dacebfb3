// What a new version, a rollback or a deletion would do, shown before it is done.

import { get, remove } from "../../api/client.js";
import { go, href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { checkbox } from "../../ui/fields.js";
import { bullets } from "../../ui/layout.js";
import { figure } from "../../ui/numbers.js";
import { forPeople, listed } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { clipped, count, label } from "../../ui/wording.js";

const KINDS = {
  definition: "Definition",
  key: "Key of",
  dataset: "Dataset",
  saved_question: "Saved question",
  correction: "Correction",
};

function columnChange({ name, change, previous_name, detail }) {
  if (change === "renamed") return `${previous_name} is now ${name}`;
  return change === "retyped" ? `${name}: ${detail}` : `${name} was ${change}`;
}

function sheetChange({ name, status, previous_name, row_count, previous_row_count: before, columns, broken }) {
  const isBehind = status === "left_behind";
  const rows = `${before === null || before === row_count ? "" : `${figure(before)} → `}${count(row_count, "row")}`;
  const breakage = (each) => [h("strong", `${KINDS[each.kind]} ${each.name}`), `: ${forPeople(each.detail)}`];
  return h(
    "div.stack.tight",
    h("div.row", h("strong", name), badge(label(status), isBehind ? "warn" : "plain"), rows),
    status === "renamed" && h("p.muted", `It was called ${previous_name}.`),
    isBehind && h("p.muted", "It keeps its earlier rows, and answers that read it will say so."),
    bullets(columns.map(columnChange)),
    broken.length > 0 && notice("bad", h("p", "These would stop working:"), bullets(broken.map(breakage))),
  );
}

/**
 * Shows what a dry run found, and makes the version only once that is accepted.
 * @param {object} table The dry run's reply.
 * @param {() => Promise<object>} apply
 * @param {(table: object) => unknown} [done]
 */
export async function confirmVersion({ id, name, changes }, apply, done = showVersion) {
  const { datasets, saved_questions } = await get(`v1/tables/${id}/dependents`);
  const readers = [
    ...datasets.map((each) => `the dataset ${each.name}`),
    ...saved_questions.map((each) => `“${each.name}”`),
  ];
  const danger = changes.some(({ broken }) => broken.length);
  const finish = (table) => {
    toast(`Version ${table.version} is now in use`);
    return done(table);
  };
  openDialog(
    {
      title: `Use this version of ${name}?`,
      action: danger ? "Use it anyway" : "Use it",
      danger,
      submit: apply,
      done: finish,
    },
    changes.map(sheetChange),
    readers.length > 0 && h("p", `It is read by ${clipped(listed(readers), 400)}.`),
    h("p.muted", "Earlier answers keep the version that they used, and you can go back to it."),
  );
}

function showVersion({ id, broken_definitions }) {
  go(`tables/${id}`, { tab: broken_definitions.length ? "definitions" : null });
}

export async function confirmDeletion({ id, name }) {
  const dependents = await get(`v1/tables/${id}/dependents`);
  const { datasets, saved_questions, keys, correction_ids, job_count, import_id } = dependents;
  const link = (path, text) => h("a", { href: href(path) }, text);
  const effects = [
    correction_ids.length > 0 && `${count(correction_ids.length, "correction")} will be deleted.`,
    import_id && "Its import will be deleted.",
    ...datasets.map((dataset) => `The dataset ${dataset.name} will lose it, and the metrics that read it.`),
    ...saved_questions.map((saved) => [link(`saved/${saved.id}`, saved.name), " will stop until it is moved."]),
    ...keys.map((key) => [`The key ${key.column} of `, link(`tables/${key.table_id}`, key.table_name), " will break."]),
  ].filter(Boolean);
  const jobs = checkbox(`Also delete the ${count(job_count, "question")} asked of it, with the cells in their answers`);
  const submit = () => remove(`v1/tables/${id}`, { jobs: jobs.box.checked, force: true });
  openDialog(
    { title: `Delete ${name}?`, action: "Delete", danger: true, submit, done: () => go("tables") },
    h("p", "All its versions go, with what was learned on it. This cannot be undone."),
    effects.length > 0 && notice("warn", bullets(effects)),
    jobs.element,
  );
}
