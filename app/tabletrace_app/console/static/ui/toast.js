// A short message about something that has just happened.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @param {string} message @param {"good" | "bad"} [tone] */
export function toast(message, tone = "good") {
  const element = h("div.toast", { class: tone }, icon(tone === "good" ? "check" : "alert"), h("span", message));
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), tone === "good" ? 3500 : 10_000);
}
