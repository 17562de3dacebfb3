// Buttons, switches and badges.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** @typedef {import("./icons.js").IconName} IconName */
/** @typedef {"good" | "warn" | "bad" | "accent" | "plain"} Tone */

/**
 * Runs an action once at a time, with its control marked as busy. `disabled` would drop the focus.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 * @param {(error: Error) => void} [onError]
 */
export async function whileBusy(control, action, onError = (error) => toast(error.message, "bad")) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    onError(error);
  } finally {
    control.ariaBusy = null;
  }
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {{icon?: IconName, kind?: "primary" | "danger" | "quiet"}} [look]
 */
export function button(label, action, look = {}) {
  const attributes = { type: "button", class: look.kind, onclick: () => whileBusy(element, action) };
  const element = h("button.button", attributes, look.icon && icon(look.icon), label);
  return element;
}

/** @param {string} label @param {IconName} symbol @param {() => unknown} action */
export function iconButton(label, symbol, action) {
  const element = button("", action, { icon: symbol, kind: "quiet" });
  element.classList.add("square");
  element.title = label;
  element.setAttribute("aria-label", label);
  return element;
}

/**
 * A row of buttons of which one is pressed. A choice with an icon shows only that.
 * @param {string} label
 * @param {{value: string, label: string, icon?: IconName}[]} choices
 * @param {string} chosen
 * @param {(value: string) => void} onChoose
 */
export function segments(label, choices, chosen, onChoose) {
  const buttons = choices.map((choice) => {
    const onclick = (event) => {
      for (const each of buttons) each.ariaPressed = String(each === event.currentTarget);
      onChoose(choice.value);
    };
    const name = choice.icon && { "aria-label": choice.label, title: choice.label };
    const attributes = { type: "button", "aria-pressed": choice.value === chosen, onclick, ...name };
    return h("button", attributes, choice.icon ? icon(choice.icon) : choice.label);
  });
  return h("div.segments", { role: "group", "aria-label": label }, buttons);
}

/** @param {string} text @param {Tone} [tone] */
export function badge(text, tone = "plain") {
  return h("span.badge", { class: tone }, text);
}

/** A bar that repeats a figure beside it. @param {number} share From 0 to 1. @param {Tone} [tone] */
export function meter(share, tone = "accent") {
  const width = `${100 * Math.max(0, Math.min(1, share))}%`;
  return h("span.meter", { class: tone, "aria-hidden": true }, h("span", { style: { width } }));
}
