// One saved question: run it with other values, read it as a file, rename, repair or delete it.

import { find, get, patch, remove } from "../../api/client.js";
import { curl } from "../../api/curl.js";
import { download, fileName } from "../../api/files.js";
import { can } from "../../api/session.js";
import { go, href, refresh } from "../../shell/router.js";
import { copy } from "../../ui/code.js";
import { button, whileBusy } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { explained } from "../../ui/faults.js";
import { field, input } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { card, disclosure, padded, page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty, notice } from "../../ui/states.js";
import { moment } from "../../ui/wording.js";
import { exportMenu } from "../job/actions.js";
import { answerText, cautions } from "../job/answer.js";
import { toldSteps } from "../job/reasons.js";
import { startJob } from "../job/starting.js";
import { askedOf } from "../job/wording.js";
import { jobColumns } from "../jobs/list.js";
import { planSteps } from "../trace/steps.js";
import { parameterFields } from "./parameters.js";
import { openMove, trouble } from "./repairing.js";

/** @type {import("../../shell/router.js").View} */
export default async function savedQuestion({ id }) {
  const path = `v1/saved-questions/${id}`;
  const saved = await get(path);
  const [first, latest] = await Promise.all([
    find(`v1/jobs/${saved.job_id}`),
    get("v1/jobs", { saved_question_id: id, limit: 1 }),
  ]);
  const actions = can("member") && [
    button("Delete", () => confirmDeletion(saved, path), { icon: "trash" }),
    button("Rename", () => openRename(saved, path), { icon: "edit" }),
    button("Move", () => openMove(saved, path), { icon: "table" }),
  ];
  const about = [
    askedOf(saved) !== saved.name && h("span", askedOf(saved)),
    h("span", "Saved ", moment(saved.created_at)),
  ];
  const none = empty("play", "No runs yet", "Each run is kept, with its evidence.");
  const runs = pagedList({ path: "v1/jobs", fixed: { saved_question_id: id, limit: 10 }, columns: jobColumns(), none });
  return page(
    { title: saved.name, about, back: ["Saved questions", href("saved")], actions },
    trouble(saved, path, latest.items[0]),
    h("div.halves", runner(saved, path), steps(saved, first?.result)),
    card({ title: "Runs" }, runs),
  );
}

function steps({ plan }, result) {
  const told = result?.explanation.length > 0 && toldSteps(result.explanation);
  const head = { title: "How it is computed", about: "As on the day that it was saved." };
  return card(
    head,
    padded(
      told,
      disclosure("Plan", () => planSteps(plan)),
    ),
  );
}

function runner(saved, path) {
  const { fields, values } = parameterFields(saved.parameters);
  const outcome = h("div.stack.optional", { role: "status" });
  const send = h("button.button.primary", icon("play"), "Run");
  const run = () => startJob(`${path}/runs`, { parameters: values() });
  // A reader may start no job, but may read the result.
  const showResult = async () => {
    const result = await get(`${path}/result`, values());
    fill(outcome, answerText(result.answer), cautions(result));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const onError = (error) => fill(outcome, notice("bad", explained(error, event.target)));
    whileBusy(send, can("member") ? run : showResult, onError);
  };
  const save = (format) => {
    const words = [saved.name, ...Object.values(values()).flat()].join(" ");
    return download(`${path}/result`, { ...values(), format }, fileName(words, format));
  };
  const buttons = h(
    "div.row",
    send,
    exportMenu(save),
    button("Copy as curl", () => copy(curl(`${path}/result`, { ...values(), format: "csv" }), "the curl command"), {
      icon: "copy",
    }),
  );
  const about = fields.length ? "A blank keeps the saved value." : "It has no parameters.";
  return card(
    { title: "Run on the latest data", about },
    h("form.padded.stack", { onsubmit }, fields, buttons, outcome),
  );
}

function openRename(saved, path) {
  const name = input(saved.name, { required: true, maxlength: 200 });
  const submit = () => patch(path, { name: name.value });
  openDialog({ title: "Rename", action: "Save", submit, done: refresh }, field("Name", name));
}

function confirmDeletion(saved, path) {
  const form = {
    title: `Delete ${saved.name}?`,
    action: "Delete",
    danger: true,
    submit: () => remove(path),
    done: () => go("saved"),
  };
  openDialog(form, h("p", "Dashboards that read it will stop. Its runs and its tables stay."));
}
