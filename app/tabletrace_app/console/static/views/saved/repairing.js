// A saved question that cannot run, and the two ways to mend it. Its id stays, so dashboards need no change.

import { patch } from "../../api/client.js";
import { can } from "../../api/session.js";
import { refresh } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, select, textarea } from "../../ui/fields.js";
import { forPeople } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { answer } from "../job/answer.js";
import { askAndWait } from "../job/starting.js";
import { askedOf, toldOf } from "../job/wording.js";
import { scopeNames } from "../tables/naming.js";

/** Some faults show only in a run, which reads the cells. @param {object} saved @param {object} [lastRun] */
export function trouble(saved, path, lastRun) {
  const hasFailed = lastRun?.error && lastRun.created_at > saved.updated_at;
  if (!saved.problem && !hasFailed) return null;
  const tools = h(
    "div.row",
    button("Ask it anew", () => openRepair(saved, path), { icon: "edit" }),
    button("Move it", () => openMove(saved, path), { icon: "table" }),
  );
  const { detail } = saved.problem ?? lastRun.error;
  const lead = h("strong", saved.problem ? "This cannot run. " : "Its last run failed. ");
  return notice("bad", h("p", lead, forPeople(detail)), can("member") && tools);
}

async function placeFields({ dataset_id, table_ids }) {
  const { datasets, tables } = await scopeNames();
  const chooser = (names, id) => select([["", "Choose…"], ...names], names.has(id) ? id : "", { required: true });
  if (dataset_id) {
    const dataset = chooser(datasets, dataset_id);
    return { fields: field("Dataset", dataset), place: () => ({ dataset_id: dataset.value }) };
  }
  const choosers = table_ids.map((id) => chooser(tables, id));
  return {
    fields: choosers.map((each, at) => field(choosers[1] ? `Table ${at + 1}` : "Table", each)),
    place: () => ({ table_ids: choosers.map(({ value }) => value) }),
  };
}

/** @param {object} saved @param {string} path */
export async function openMove(saved, path) {
  const { fields, place } = await placeFields(saved);
  openDialog(
    { title: "Move to other data", action: "Move", submit: () => patch(path, place()), done: refresh },
    fields,
  );
}

async function openRepair(saved, path) {
  const { fields, place } = await placeFields(saved);
  const question = textarea(askedOf(saved), { required: true, maxlength: 4000 });
  const submit = async () => {
    const job = await askAndWait("v1/jobs", { ...place(), question: question.value, task: saved.task });
    if (job.result?.outcome === "answered") return job;
    const readings = job.result?.alternatives.map(({ reading }) => `“${reading}”`).join(" or ");
    throw new Error(`That got no answer. ${toldOf(job)} ${readings ? `Try ${readings}` : ""}`);
  };
  const repaired = () => {
    toast("Repaired");
    return refresh();
  };
  const done = (job) =>
    openDialog(
      {
        title: "Is this the answer?",
        action: "Save it",
        submit: () => patch(path, { job_id: job.id }),
        done: repaired,
      },
      answer(job, { isBare: true }),
      h("p.muted", "It takes the saved question's place, with the parameters of these words."),
    ).classList.add("wide");
  const hint = "Use the names that the data has now.";
  openDialog({ title: "Ask it anew", action: "Ask", submit, done }, field("Question", question, hint), fields);
}
