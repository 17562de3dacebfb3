// Shows the view that the address names. Addresses are fragments, so that they need nothing of a server or a proxy.

import { can, session } from "../api/session.js";
import { fill, h } from "../ui/dom.js";
import { empty, failure, loading } from "../ui/states.js";

/**
 * @typedef {{id?: string, query: Record<string, string>, signal: AbortSignal}} Place `signal` aborts on leaving.
 * @typedef {(place: Place) => Promise<HTMLElement> | HTMLElement} View
 * @typedef {{path: string, role?: import("../api/session.js").Role, load: () => Promise<{default: View}>}} Route
 */

const SLOW_MILLISECONDS = 200;

let running = null;
let visit = new AbortController();

/** @param {string} path @param {Record<string, unknown>} [query] @returns {string} */
export function href(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")).toString();
  return `#/${path}${search && `?${search}`}`;
}

/** @param {string} path @param {Record<string, unknown>} [query] */
export function go(path, query) {
  if (location.hash === href(path, query)) refresh();
  else location.hash = href(path, query);
}

/**
 * Notes a view's own changes in the address, so that they survive a reload.
 * @param {Record<string, unknown>} changes
 */
export function remember(changes) {
  const { path, query } = here();
  history.replaceState(null, "", href(path, { ...query, ...changes }));
}

/** Builds the view again, keeping the scroll position and, where it can, the focus. */
export function refresh() {
  return show(true);
}

/** @param {HTMLElement} main @param {Route[]} routes @param {(path: string) => void} onPlace */
export function startRouter(main, routes, onPlace) {
  running = { main, routes, onPlace, isFirst: true };
  show();
}

export function stopRouter() {
  running = null;
  leave();
}

addEventListener("hashchange", () => show());

function here() {
  const [path, ...search] = location.hash.replace(/^#\/?/, "").split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

function leave() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

async function show(inPlace = false) {
  if (!running) return;
  if (!here().path) history.replaceState(null, "", href(can("member") ? "ask" : "jobs"));
  leave();
  const { main, onPlace, isFirst } = running;
  const { signal } = visit;
  const { path, query } = here();
  running.isFirst = false;
  onPlace(path);
  // The last view stays in sight while the next loads, but a click on it would act on the wrong job or table.
  if (!inPlace) for (const old of main.children) old.inert = true;
  const slow = setTimeout(() => inPlace || signal.aborted || fill(main, loading()), SLOW_MILLISECONDS);
  const view = await build(path, query, signal).catch((error) => failure(error, refresh));
  clearTimeout(slow);
  if (signal.aborted) return;
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  const { scrollY } = window;
  fill(main, view);
  document.title = `${main.querySelector("h1, h2")?.textContent.slice(0, 80)} · Tabletrace`;
  scrollTo(0, inPlace ? scrollY : 0);
  const revealed = main.querySelector("[data-reveal]");
  if (revealed?.getBoundingClientRect().top > innerHeight / 2 && !(inPlace && focused)) revealed.scrollIntoView();
  const target = (inPlace && focused && twinOf(focused, main)) || main.querySelector("[data-focus]");
  if (target || !isFirst) (target ?? main).focus({ preventScroll: true });
}

async function build(path, query, signal) {
  for (const route of running.routes) {
    // An id goes into the API's paths, so it may hold no dot, slash or escape.
    const match = path.match(`^${route.path.replace(":id", "([\\w-]+)")}$`);
    if (!match) continue;
    if (!can(route.role ?? "reader")) {
      return empty(
        "key",
        "Not for this key",
        `This needs the role ${route.role}, and the key has ${session.identity.role}.`,
      );
    }
    return (await route.load()).default({ id: match[1], query, signal });
  }
  return empty("search", "No such page", "Check the address.", h("a.button", { href: "#/" }, "Go to the start"));
}

function twinOf(element, main) {
  const nameOf = (each) => each.getAttribute("aria-label") ?? each.textContent;
  return [...main.querySelectorAll(element.localName)].find((each) => nameOf(each) === nameOf(element));
}
