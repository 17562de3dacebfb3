// The parts that pages are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {{title: string, about?: Child, back?: [label: string, href: string], actions?: Child}} head
 * @param {...Child} content
 */
export function page({ title, about, back, actions }, ...content) {
  const heading = h(
    "div.page-title",
    back && h("a.back", { href: back[1] }, icon("back"), back[0]),
    h("h1", { class: title.length > 160 && "long" }, title),
    about && h("div.about", null, about),
  );
  return h("div.page", h("div.page-head", heading, actions && h("div.row", null, actions)), content);
}

/** @param {{title: string, about?: Child, actions?: Child}} head @param {...Child} content Goes edge to edge. */
export function card({ title, about, actions }, ...content) {
  const heading = h("div", h("h2", title), about && h("p.muted", null, about));
  const head = h("div.card-head", heading, actions && h("div.row", null, actions));
  return h("section.card", { "aria-label": title }, head, content);
}

/** A card's content, with margins. @param {...Child} content */
export function padded(...content) {
  return h("div.padded.stack", null, content);
}

/**
 * Links to the pages of one thing.
 * @param {[label: string, href: string][]} links
 * @param {string} current Its label.
 */
export function tabs(links, current) {
  const link = ([label, href]) => h("a", { href, "aria-current": label === current ? "page" : null }, label);
  return h("nav.tabs", { "aria-label": "Sections" }, links.map(link));
}

/** @param {([label: string, value: Child, note?: Child] | false)[]} entries */
export function figures(entries) {
  const tile = ([label, value, note]) =>
    h("div.card", h("dt", label), h("dd", null, value), note && h("dd.hint", null, note));
  return h("dl.figures", entries.filter(Boolean).map(tile));
}

/** Named values, less those that are blank. @param {[label: string, value: Child][]} entries */
export function facts(entries) {
  const given = entries.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([label, value]) => [h("dt", label), h("dd", null, value)]),
  );
}

/** Content that is built when it is first opened. @param {Child} summary @param {() => Child} build */
export function disclosure(summary, build) {
  const element = h("details", h("summary", icon("forward"), summary));
  element.addEventListener("toggle", () => element.append(h("div.stack.tight", null, build())), { once: true });
  return element;
}

/** A list that stops after the first few. @param {Child[]} items */
export function bullets(items, most = 20) {
  const shown = [...items.slice(0, most), ...(items.length > most ? [`${items.length - most} more`] : [])];
  return items.length > 0 && h("ul.bullets", ...shown.map((item) => h("li", null, item)));
}
