// The box in which a question or a follow-up is written, with its job's options.

import { button, whileBusy } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { explained } from "../../ui/faults.js";
import { checkbox, field, input, select, textarea, textOf } from "../../ui/fields.js";
import { percent } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";
import { startJob } from "../job/starting.js";
import { SURE_ENOUGH } from "../job/sureness.js";

const PLANNERS = [
  ["", "The service's default"],
  ["builtin", "Built-in"],
  ["llm", "Language model"],
  ["auto", "Built-in, then the model if unsure"],
];
const LEAST_CONFIDENCES = [[0, "Any"], ...[0.5, SURE_ENOUGH, 0.8, 0.9, 0.95].map((share) => [share, percent(share)])];
const EFFORTS = [
  ["fast", "Fast"],
  ["standard", "Standard"],
  ["thorough", "Thorough"],
];

/**
 * @param {object} spec
 * @param {string} spec.label
 * @param {string} spec.placeholder
 * @param {{table_ids: string[]} | {dataset_id: string} | {follows: string}} spec.about
 * @param {string} [spec.text]
 * @param {{planner?: string, effort?: string, min_confidence?: number}} [spec.options]
 * @param {(text: string) => void} [spec.onType]
 */
export function composer({ label, placeholder, about, text, options = {}, onType }) {
  const box = textarea(text, { "aria-label": label, placeholder, rows: 1, required: true, maxlength: 4000, onkeydown });
  // On `change`, since browsers limit how often the address may be rewritten.
  box.addEventListener("change", () => onType?.(box.value));
  const planner = select(PLANNERS, options.planner);
  const effort = select(EFFORTS, options.effort ?? "standard");
  const least = select(LEAST_CONFIDENCES, options.min_confidence ?? SURE_ENOUGH);
  const today = input("", { type: "date" });
  const claim = checkbox("Verify it as a claim: true or false");
  const panel = h(
    "div.options",
    { hidden: true },
    field("Planner", planner),
    field("Effort", effort, "How hard a model tries."),
    field("Least confidence", least, "Below it, readings are offered instead."),
    field("Today", today, "For words such as “last month”."),
    claim.element,
  );
  const opener = button("Options", () => (opener.ariaExpanded = String(!panel.toggleAttribute("hidden"))), {
    icon: "sliders",
  });
  opener.ariaExpanded = "false";
  const send = h("button.button.primary", "Ask");
  const fault = h("div.optional");

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }

  function onsubmit(event) {
    event.preventDefault();
    onType?.(box.value);
    ask(box.value, claim.box.checked ? "verify" : "answer");
  }

  function ask(question, task = "answer") {
    const chosen = {
      planner: textOf(planner),
      effort: effort.value,
      min_confidence: Number(least.value),
      today: textOf(today),
    };
    const start = () => startJob("v1/jobs", { ...about, question, task, options: chosen });
    return whileBusy(send, start, (error) => fill(fault, notice("bad", explained(error, element))));
  }

  const element = h("form.composer.stack", { onsubmit }, h("div.composer-line", box, opener, send), panel, fault);
  return { element, box, ask, text: () => box.value };
}
