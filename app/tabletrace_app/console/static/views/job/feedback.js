// Confirming or correcting an answer, and what the service learned from that.

import { find, post, remove } from "../../api/client.js";
import { can } from "../../api/session.js";
import { href, refresh } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { field, linesOf, textarea, textOf } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { facts } from "../../ui/layout.js";
import { inWords } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { planSteps } from "../trace/steps.js";
import { askAgain } from "./actions.js";
import { toldSteps } from "./reasons.js";

const ADVICE_TO_PROGRAMS = /`(?:expected|plan|learn|alternative)\b/;

/** @param {object} job One that has a result. */
export function feedback(job) {
  const path = `v1/jobs/${job.id}/feedback`;
  const attributes = { role: "group", "aria-label": "Feedback", "aria-live": "polite", tabindex: -1 };
  const element = h("div.card-foot.feedback.optional", attributes);
  // The verdict changes the whole page: its state, its answer and what may be done with that.
  const changed = async () => {
    await refresh();
    document.querySelector(".feedback")?.focus({ preventScroll: true });
  };
  const corrector = (text, given) => button(text, () => openCorrection(job, path, changed, given), { icon: "edit" });

  function question() {
    const isAnswered = job.result.outcome === "answered";
    const confirm = () => post(path, { correct: true }).then(changed);
    return h(
      "div.row.apart",
      h("span.muted", isAnswered ? "Is this right?" : "Do you know the answer?"),
      h("div.row", isAnswered && button("Confirm", confirm, { icon: "check" }), corrector("Correct it")),
    );
  }

  function verdict(given) {
    const { correct, heeded, found, expected, plan, explanation, term, comment } = given;
    const isUnresolved = !correct && !found && job.options.learn;
    const tone = isUnresolved ? "warn" : heeded && found ? "good" : "accent";
    const define = job.dataset_id
      ? href(`datasets/${job.dataset_id}`)
      : href(`tables/${job.tables[0].id}`, { tab: "definitions" });
    const buttons = [
      button("Withdraw", () => remove(path).then(changed)),
      isUnresolved && expected && h("a.button", { href: define }, "Define a measure"),
      !correct && corrector("Edit the correction", given),
      !correct && heeded && !job.subject && askAgain(job),
    ];
    const meaning = term && (term.column ?? inWords(term.expression) ?? h("code", term.expression));
    const steps = explanation?.length ? toldSteps(explanation) : plan && planSteps(plan);
    return h(
      "div.stack",
      notice(tone, h("strong", correct ? "Confirmed. " : "Marked as wrong. "), account(job, given)),
      facts([
        ["The right answer", expected?.join(", ")],
        ["Comment", comment],
      ]),
      term && h("p", `“${term.phrase || "The date"}” now means `, meaning, "."),
      !correct && found && [h("p.muted", "Check that these steps are what you meant:"), steps],
      can("member") && h("div.row.end", buttons),
    );
  }

  const show = (given) => fill(element, given ? verdict(given) : can("member") && question());
  if (job.verdict) find(path).then(show, (error) => fill(element, notice("bad", error.message)));
  else show(null);
  return element;
}

/** The service's account, with what to do next in the terms of this page rather than of a request's fields. */
function account({ options, saved_question_id, metric_query }, { correct, found, expected, detail }) {
  if (metric_query) return correct ? "It will be checked when the model changes." : "Mend its metric in the dataset.";
  if (!options.learn && !saved_question_id) {
    return "This question was asked with learning turned off, so nothing was learned. Ask it here to teach it.";
  }
  detail = detail.replace(/^The answer is confirmed\. /, "");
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
  const isOwnPlan = Boolean(earlier?.plan && !earlier.expected);
  const start = isOwnPlan ? earlier.plan : job.result.plan;
  const first = start ? JSON.stringify(start, null, 2) : "";
  const plan = textarea(first, { name: "plan", rows: 10, class: "mono", spellcheck: "false" });
  const comment = textarea(earlier?.comment, { maxlength: 2000 });
  const submit = () => {
    // As text, which the service reads exactly, however many digits it has.
    const values = linesOf(expected);
    const edited =
      (plan.value !== first || (isOwnPlan && !values.length)) && textOf(plan) ? parsedPlan(plan.value) : null;
    return post(path, {
      correct: false,
      expected: values.length ? values : null,
      plan: edited,
      comment: textOf(comment),
    });
  };
  openDialog(
    { title: earlier ? "Edit the correction" : "Correct this answer", action: "Send", submit, done },
    field(
      "The right answer",
      expected,
      "One value on each line, with all the digits you have. The search for steps that give it can take " +
        "30 seconds. Leave it blank to reject the answer only.",
    ),
    h("details", h("summary", icon("forward"), "Or edit the plan"), field("Plan", plan, "As JSON.")),
    field("Comment", comment),
  );
}

/** @param {string} text */
export function parsedPlan(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The plan is not valid JSON: ${error.message}`);
  }
}
