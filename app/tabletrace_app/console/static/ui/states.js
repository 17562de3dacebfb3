// What stands in for content: loading, empty and failed.

import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./dom.js").Child} Child */

export function loading(label = "Loading") {
  return h("div.loading", { role: "status", "aria-label": label }, h("span"), h("span"), h("span"));
}

/** @param {import("./icons.js").IconName} symbol @param {string} title @param {string} text @param {...Child} more */
export function empty(symbol, title, text, ...more) {
  return h("div.empty", h("span.emblem", icon(symbol)), h("h2", title), h("p.muted", text), more);
}

/** @param {Error & {status?: number}} error @param {() => unknown} retry */
export function failure(error, retry) {
  const isGone = error.status === 404 || error.status === 410;
  const again = !isGone && button("Try again", retry, { icon: "refresh" });
  const element = empty(isGone ? "search" : "alert", isGone ? "Not found" : "That did not load", error.message, again);
  element.classList.toggle("bad", !isGone);
  element.role = "alert";
  return element;
}

/** @param {"good" | "warn" | "bad" | "accent"} tone @param {...Child} content */
export function notice(tone, ...content) {
  const symbol = { good: "check", accent: "info" }[tone] ?? "alert";
  return h("div.notice", { class: tone, role: tone === "bad" ? "alert" : null }, icon(symbol), h("div", null, content));
}

/**
 * A part of a view that loads by itself. Of two loads under way, only the later is shown.
 * @param {() => Promise<Child>} build
 * @returns {HTMLElement & {reload: () => Promise<void>}}
 */
export function deferred(build) {
  const element = h("div.deferred", loading());
  let latest = 0;
  element.reload = async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await build().catch((error) => failure(error, element.reload));
    if (turn !== latest) return;
    element.ariaBusy = null;
    fill(element, content);
  };
  element.reload();
  return element;
}
