// What can be done with a job that has ended: copy, export, save, ask again and delete.

import { post, remove } from "../../api/client.js";
import { curl } from "../../api/curl.js";
import { download, fileName } from "../../api/files.js";
import { can } from "../../api/session.js";
import { go } from "../../shell/router.js";
import { copy } from "../../ui/code.js";
import { button, iconButton } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { checkbox, field, input } from "../../ui/fields.js";
import { menu } from "../../ui/menu.js";
import { notice } from "../../ui/states.js";
import { startJob } from "./starting.js";
import { doubt, SURE_ENOUGH, surenessOf } from "./sureness.js";
import { titleOf, toldOf } from "./wording.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON", parquet: "Parquet" };
const UNLESS = { planner: null, effort: "standard", min_confidence: SURE_ENOUGH, today: null };

/** @param {(format: string) => Promise<void>} save */
export function exportMenu(save) {
  return menu(
    "Export",
    "download",
    Object.entries(FORMATS).map(([format, name]) => [name, () => save(format)]),
  );
}

/** @param {object} job */
export function jobActions(job) {
  const { result } = job;
  const isUsable = result?.outcome === "answered" && job.verdict !== "wrong";
  const { path, body } = requestOf(job);
  const kind = surenessOf(result)?.name === "sure" ? "primary" : undefined;
  return [
    can("member") && iconButton("Delete this question", "trash", () => confirmDeletion(job)),
    menu("Copy", "copy", [
      ["As curl", () => copy(curl(path, { wait: 60 }, body), "the curl command")],
      result?.sql && ["As SQL", () => copy(result.sql, "the SQL")],
      isUsable && ["The answer", () => copy(toldOf(job), "the answer")],
    ]),
    isUsable && result.table && exportMenu((format) => exportResult(job, format)),
    isUsable && can("member") && button("Save", () => openSave(job), { icon: "bookmark", kind }),
  ];
}

function exportResult(job, format) {
  const name = fileName(titleOf(job), format, new Date(job.finished_at));
  return download(`v1/jobs/${job.id}/result`, { format }, name);
}

/** @param {object} job */
export function askAgain(job) {
  const { path, body } = requestOf(job);
  return button("Ask again", () => startJob(path, body), { icon: "refresh" });
}

/** What a job was asked of, as a request names it. @param {object} job */
export function scopeOf({ dataset_id, tables }) {
  return dataset_id ? { dataset_id } : { table_ids: tables.map(({ id }) => id) };
}

/** The request that asks a job's question once more, on the latest versions of its tables. */
export function requestOf(job) {
  const { question, task, follows, options, result, saved_question_id, parameters, metric_query } = job;
  if (saved_question_id) return { path: `v1/saved-questions/${saved_question_id}/runs`, body: { parameters } };
  if (metric_query) return { path: "v1/jobs", body: { ...scopeOf(job), metric_query } };
  const chosen = Object.entries(options).filter(([name, value]) => name in UNLESS && value !== UNLESS[name]);
  const body = {
    question,
    ...(follows ? { follows } : scopeOf(job)),
    ...(task !== "answer" && { task }),
    ...(result?.planner === "supplied" && { plan: result.plan }),
    ...(chosen.length && { options: Object.fromEntries(chosen) }),
  };
  return { path: "v1/jobs", body };
}

function openSave(job) {
  const name = input(titleOf(job).slice(0, 200).toWellFormed(), {
    required: true,
    maxlength: 200,
  });
  const fixed = checkbox("Keep the dates as they are");
  fixed.box.name = "fixed_dates";
  const submit = () => post("v1/saved-questions", { job_id: job.id, name: name.value, fixed_dates: fixed.box.checked });
  openDialog(
    { title: "Save this question", action: "Save", submit, done: ({ id }) => go(`saved/${id}`) },
    h("p.muted", "It can be run again on new data and with other values."),
    doubt(job.result),
    field("Name", name),
    h("div.stack.tight", fixed.element, h("p.hint", "Otherwise, words such as “last month” move with each run.")),
  );
}

function confirmDeletion(job) {
  const submit = () => remove(`v1/jobs/${job.id}`);
  const form = { title: "Delete this question?", action: "Delete", danger: true, submit, done: () => go("jobs") };
  const effects = {
    confirmed: "It is confirmed. The confirmation goes too, and it is no longer tested when the model changes.",
    wrong: "It is marked as wrong. That mark and any correction go too, so the same answer may be given again.",
  };
  openDialog(
    form,
    h("p", "Its answer and its trace go, with what it taught. Saved questions stay. This cannot be undone."),
    job.verdict && notice("warn", effects[job.verdict]),
  );
}
