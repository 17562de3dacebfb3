// The parts of a form.

import { h, newId } from "./dom.js";

/** @param {string} label @param {HTMLElement} control @param {import("./dom.js").Child} [hint] */
export function field(label, control, hint) {
  control.id = newId();
  const note = hint && h("div.hint", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: control.id }, label), control, note);
}

/** @param {string | number | null} [value] @param {Record<string, unknown>} [attributes] */
export function input(value, attributes) {
  return h("input", { type: "text", autocomplete: "off", ...attributes, value: value ?? "" });
}

/** @param {string | null} [value] @param {Record<string, unknown>} [attributes] */
export function textarea(value, attributes) {
  return h("textarea", { rows: 2, ...attributes, value: value ?? "" });
}

/**
 * @param {(string | [value: string | number, label: string])[]} choices
 * @param {string | number | null} [chosen] It is offered too, if it is not among the choices.
 * @param {Record<string, unknown>} [attributes]
 */
export function select(choices, chosen, attributes) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (chosen && !pairs.some(([value]) => String(value) === String(chosen))) pairs.push([chosen, chosen]);
  const options = pairs.map(([value, label]) => h("option", { value }, label));
  return h("select", { ...attributes, value: chosen ?? pairs[0]?.[0] }, options);
}

/** @param {string} label @param {boolean} [checked] @returns {{element: HTMLElement, box: HTMLInputElement}} */
export function checkbox(label, checked = false) {
  const box = h("input", { type: "checkbox", checked });
  return { element: h("label.checkbox", box, h("span", label)), box };
}

/** @param {HTMLTextAreaElement} control @returns {string[]} Its lines that are not blank. */
export function linesOf(control) {
  return control.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control @returns {string | null} */
export function textOf(control) {
  return control.value.trim() || null;
}
