// Every change to a model goes through here: it is tested, what it would change is shown, and only then applied.

import { put } from "../../api/client.js";
import { href, refresh } from "../../shell/router.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { bullets, disclosure, facts } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { capital, forPeople, listed, spoken } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { clipped, count } from "../../ui/wording.js";
import { askedOf, toldOf } from "../job/wording.js";

const NAMED_METRICS = 12;

/**
 * @param {object} dataset
 * @param {object | Blob} model
 * @param {object} [change]
 * @param {string} [change.title]
 * @param {string} [change.tag] The version that the edit was made on.
 * @param {() => Promise<unknown>} [change.apply] In place of putting the model.
 * @param {() => unknown} [change.done]
 * @param {object} [change.report] That of `testChange`, if it has been run.
 */
export async function confirmChange(
  dataset,
  model,
  { title = "Apply this change?", tag, apply, done = refresh, report } = {},
) {
  report ??= await testChange(dataset, model, tag);
  const { answers, saved_questions } = report.effects;
  const isRisky = answers.changes.length > 0 || saved_questions.length > 0;
  const headers = { "If-Match": `"${report.version}"` };
  const submit = apply ?? (() => put(`v1/datasets/${dataset.id}/semantic-model`, model, { headers }));
  const finish = () => {
    toast("Applied. Later questions will use it.");
    return done();
  };
  const form = { title, action: isRisky ? "Apply anyway" : "Apply", danger: isRisky, submit, done: finish };
  const dialog = openDialog(form, effectsOf(report), notHonoured(report.unsupported));
  dialog.classList.toggle("wide", answers.changes.length > 0);
}

/** Changes nothing. @param {object} dataset @param {object | Blob} model @param {string} [tag] */
export function testChange(dataset, model, tag) {
  const extras = { query: { dry_run: true }, headers: tag ? { "If-Match": tag } : {} };
  return put(`v1/datasets/${dataset.id}/semantic-model`, model, extras);
}

/** @param {{place: string, reason: string}[]} unsupported */
export function notHonoured(unsupported) {
  const line = ({ place, reason }) => [h("strong", capital(spoken(place.split(".").at(-1)))), `: ${reason}`];
  const title = `${count(unsupported.length, "part")} of the model cannot be used`;
  return (
    unsupported.length > 0 &&
    notice(
      "warn",
      disclosure(title, () => bullets(unsupported.map(line), Infinity)),
    )
  );
}

function effectsOf({ changed, effects }) {
  const { added, removed, redefined, answers, saved_questions } = effects;
  const names = (all) =>
    listed([
      ...all.slice(0, NAMED_METRICS).map(spoken),
      ...(all[NAMED_METRICS] ? [`${all.length - NAMED_METRICS} more`] : []),
    ]);
  const stopped = ({ id, name, detail }) => [
    h("a", { href: href(`saved/${id}`) }, name),
    ` would stop. ${forPeople(detail)}`,
  ];
  return [
    !changed && h("p", "The model is already like this."),
    facts([
      ["New metrics", names(added)],
      ["Changed metrics", names(redefined)],
      ["Removed metrics", names(removed)],
    ]),
    tested(answers),
    saved_questions.length > 0 && notice("bad", bullets(saved_questions.map(stopped))),
  ];
}

function tested({ tested, untested, changes }) {
  const outcome = ({ outcome, display, row_count, detail }) => {
    if (outcome !== "answered")
      return [
        h("strong", outcome === "ambiguous" ? "Withheld" : "Refused"),
        h("p.muted", clipped(toldOf({ result: { answer: detail } }), 160)),
      ];
    return [clipped(display.join(" · "), 120), row_count > 1 && h("p.muted", count(row_count, "row"))];
  };
  const columns = [
    ["Question", (each) => h("a", { href: href(`jobs/${each.job_id}`), target: "_blank" }, askedOf(each))],
    ["Now", ({ before }) => outcome(before)],
    ["With this change", ({ after }) => outcome(after)],
  ];
  const all = count(tested, "confirmed answer");
  let verdict = notice("good", tested === 1 ? "The confirmed answer stays the same." : `All ${all} stay the same.`);
  if (!tested)
    verdict =
      !untested &&
      notice("accent", "No answer has been confirmed, so nothing was tested. Choose Confirm on one to add it.");
  if (changes.length)
    verdict = notice(
      "bad",
      tested === 1 ? "The confirmed answer would change." : `${changes.length} of ${all} would change.`,
    );
  return [
    verdict,
    changes.length > 0 && h("div.card", listTable(columns, changes)),
    untested > 0 &&
      notice(
        "warn",
        `${count(untested, "confirmed answer")} could not be tested: neither model answers it, or the time ran out.`,
      ),
  ];
}
