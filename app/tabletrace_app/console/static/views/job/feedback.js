// Confirming or correcting an answer, and what the service learned from that.

import { find, post, remove } from "../../api/client.js";
import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { field, linesOf, textarea, textOf } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { notice } from "../../ui/states.js";
import { planSteps } from "../trace/steps.js";
import { askAgain } from "./actions.js";
import { isFirstSight } from "./starting.js";

const ADVICE_TO_PROGRAMS = /`(?:expected|plan|learn|alternative)\b/;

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
    const hasOneReading = job.result.outcome === "ambiguous" && job.result.alternatives.length === 1;
    const buttons = [
      (isAnswered || hasOneReading) &&
        button("Confirm", async () => changed(await post(path, { correct: true })), { icon: "check" }),
      button("Correct it", () => openCorrection(job, path, changed), { icon: "edit" }),
    ];
    return h(
      "div.row.apart",
      h("span.muted", isAnswered || hasOneReading ? "Is this right?" : "Do you know the answer?"),
      h("div.row", buttons),
    );
  }

  function verdict(given) {
    const { correct, heeded, found, expected, plan, term } = given;
    const isUnresolved = !correct && !found && job.options.learn;
    const tone = isUnresolved ? "warn" : heeded && found ? "good" : "accent";
    const define = href(`tables/${job.tables[0].id}`, { tab: "definitions" });
    const buttons = [
      button("Withdraw", async () => changed(await remove(path))),
      isUnresolved && expected && h("a.button", { href: define }, "Define a measure"),
      isUnresolved && button("Correct it", () => openCorrection(job, path, changed, given), { icon: "edit" }),
      !correct && heeded && askAgain(job),
    ];
    return h(
      "div.stack",
      { class: !correct && heeded && job.result.outcome === "answered" && "rejected" },
      notice(tone, h("strong", correct ? "Confirmed. " : "Marked as wrong. "), account(job, given)),
      term && h("p", `“${term.phrase || "The date"}” now means `, h("code", term.expression ?? term.column)),
      !correct && found && plan && [h("p.muted", "Check that this plan is what you meant:"), planSteps(plan)],
      can("member") && h("div.row.end", buttons),
    );
  }

  // A reader can give none, but must see that an answer was marked as wrong.
  element.classList.toggle("optional", !can("member"));
  if (isFirstSight(job.id)) show(null);
  else find(path).then(show, (error) => fill(element, notice("bad", error.message)));
  return element;
}

/** The service's account, with what to do next in the terms of this page rather than of a request's fields. */
function account({ options, saved_question_id }, { correct, found, expected, detail }) {
  if (!options.learn && !saved_question_id) {
    return "This question was asked with learning turned off, so nothing was learned. Ask it here to teach it.";
  }
  const sentences = detail.split(/(?<=\.) (?=[A-Z])/);
  const told = sentences.filter((sentence) => !ADVICE_TO_PROGRAMS.test(sentence));
  if (told.length === sentences.length) return detail;
  let advice = "To teach it for other questions too, give feedback on an answer that is a precise figure.";
  if (!correct && !found) {
    advice = expected
      ? "Check the digits and try again. If it rests on a figure of your own, define that as a measure of the table."
      : "If you know the right answer, enter it, and it can be learned.";
  }
  return [...told, advice].join(" ");
}

function openCorrection(job, path, done, earlier) {
  const expected = textarea(earlier?.expected?.join("\n"), { name: "expected", rows: 3 });
  const first = job.result.plan ? JSON.stringify(job.result.plan, null, 2) : "";
  const plan = textarea(first, { name: "plan", rows: 10, class: "mono", spellcheck: "false" });
  const comment = textarea(earlier?.comment, { maxlength: 2000 });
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
    h("details", h("summary", icon("forward"), "Or edit the plan"), field("Plan", plan, "As JSON.")),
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
