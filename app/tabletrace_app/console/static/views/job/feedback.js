// Confirming or correcting an answer, and what the service learned from that.

import { find, post, remove } from "../../api/client.js";
import { can } from "../../api/session.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { field, linesOf, textarea, textOf } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { notice } from "../../ui/states.js";
import { planSteps } from "../trace/steps.js";
import { askAgain } from "./actions.js";

/** @param {object} job One that has a result. */
export function feedback(job) {
  const path = `v1/jobs/${job.id}/feedback`;
  const element = h("div.card-foot.feedback", {
    role: "group",
    "aria-label": "Feedback",
    "aria-live": "polite",
    tabindex: -1,
  });
  const show = (given) => fill(element, given ? verdict(given) : can("member") && question());
  const changed = (given) => show(given).focus({ preventScroll: true });

  function question() {
    const isAnswered = job.result.outcome === "answered";
    const buttons = [
      isAnswered && button("Confirm", async () => changed(await post(path, { correct: true })), { icon: "check" }),
      button("Correct it", () => openCorrection(job, path, changed), { icon: "edit" }),
    ];
    return h(
      "div.row.apart",
      h("span.muted", isAnswered ? "Is this right?" : "Do you know the answer?"),
      h("div.row", buttons),
    );
  }

  function verdict({ correct, heeded, found, detail, plan }) {
    const isCorrected = !correct && found;
    const withdraw = button("Withdraw", async () => changed(await remove(path)));
    return h(
      "div.stack",
      notice(heeded && found ? "good" : "accent", h("strong", correct ? "Confirmed. " : "Marked as wrong. "), detail),
      isCorrected && plan && [h("p.muted", "Check that this plan is what you meant:"), planSteps(plan)],
      can("member") && h("div.row.end", withdraw, !correct && heeded && askAgain(job)),
    );
  }

  // A reader can give none, but must see that an answer was marked as wrong.
  element.classList.toggle("optional", !can("member"));
  find(path).then(show, (error) => fill(element, notice("bad", error.message)));
  return element;
}

function openCorrection(job, path, done) {
  const expected = textarea("", { rows: 3 });
  const first = job.result.plan ? JSON.stringify(job.result.plan, null, 2) : "";
  const plan = textarea(first, { rows: 10, class: "mono", spellcheck: "false" });
  const comment = textarea("");
  const submit = () => {
    // As text, which the service reads exactly, however many digits it has.
    const values = linesOf(expected);
    const edited = plan.value !== first && textOf(plan) ? parsed(plan.value) : null;
    return post(path, {
      correct: false,
      expected: values.length ? values : null,
      plan: edited,
      comment: textOf(comment),
    });
  };
  openDialog(
    { title: "Correct this answer", action: "Send", submit, done },
    field(
      "The right answer",
      expected,
      "One value on each line, with all the digits you have. The search for a plan that gives it can take " +
        "30 seconds. Leave it blank to reject the answer only.",
    ),
    h("details", h("summary", icon("forward"), "Or edit the plan"), field("Plan, as JSON", plan)),
    field("Comment", comment),
  );
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The plan is not valid JSON: ${error.message}`);
  }
}
