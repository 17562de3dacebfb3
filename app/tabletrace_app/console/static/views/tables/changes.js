// What a new version or a rollback did, and what a deletion would do.

import { get, remove } from "../../api/client.js";
import { go, href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { checkbox } from "../../ui/fields.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { count, label } from "../../ui/wording.js";

const LISTED = 20;
const KINDS = { definition: "Definition", key: "Key of", saved_question: "Saved question", correction: "Correction" };

/** A list that stops after the first few. @param {import("../../ui/dom.js").Child[]} items */
function some(items) {
  const rest = items.length - LISTED;
  const shown = [...items.slice(0, LISTED), ...(rest > 0 ? [`${rest} more`] : [])];
  return items.length > 0 && h("ul", ...shown.map((item) => h("li", null, item)));
}

function columnChange({ name, change, previous_name, detail }) {
  if (change === "renamed") return `${previous_name} is now ${name}`;
  return change === "retyped" ? `${name}: ${detail}` : `${name} was ${change}`;
}

function sheetChange({ name, status, previous_name, row_count, columns, broken }) {
  const isBehind = status === "left_behind";
  return h(
    "div.stack.tight",
    h("div.row", h("strong", name), badge(label(status), isBehind ? "warn" : null), count(row_count, "row")),
    status === "renamed" && h("p.muted", `It was called ${previous_name}.`),
    isBehind && h("p.muted", "It keeps its earlier rows, and answers that read it will say so."),
    some(columns.map(columnChange)),
    broken.length > 0 && notice("bad", some(broken.map((each) => `${KINDS[each.kind]} ${each.name}: ${each.detail}`))),
  );
}

/** Opens the table, and lists the changes unless they were only to rows. @param {object} table With `changes`. */
export function showChanges({ id, version, changes, broken_definitions }) {
  const title = `Version ${version} is now in use`;
  const isPlain = ({ status, columns, broken }) =>
    ["updated", "unchanged"].includes(status) && !columns.length && !broken.length;
  const tell = () => (changes.every(isPlain) ? toast(title) : openDialog({ title }, changes.map(sheetChange)));
  const place = [`tables/${id}`, { tab: broken_definitions.length ? "definitions" : null }];
  const isHere = location.hash === href(...place);
  go(...place);
  // Going to a page closes every dialog.
  if (isHere) tell();
  else addEventListener("hashchange", tell, { once: true });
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
  const jobs = checkbox(`Also delete the ${count(job_count, "job")} that used it, with the cells in the results`);
  const submit = () => remove(`v1/tables/${id}`, { jobs: jobs.box.checked, force: true });
  openDialog(
    { title: `Delete ${name}?`, action: "Delete", danger: true, submit, done: () => go("tables") },
    h("p", "All its versions go, with what was learned on it. This cannot be undone."),
    effects.length > 0 && notice("warn", some(effects)),
    jobs.element,
  );
}
