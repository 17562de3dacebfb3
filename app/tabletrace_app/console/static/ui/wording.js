// Counts, times and names in words.

import { h } from "./dom.js";
import { figure } from "./numbers.js";

const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const AGO = new Intl.RelativeTimeFormat("en");

/** @param {number} number @param {string} one @param {string} [many] */
export function count(number, one, many = `${one}s`) {
  return `${figure(number)} ${number === 1 ? one : many}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

/** How long ago, with the exact time as its title. @param {string} iso */
export function moment(iso) {
  const date = new Date(iso);
  const minutes = Math.floor((Date.now() - date) / 60_000);
  let text = DAY.format(date);
  if (minutes < 1) text = "just now";
  else if (minutes < 60) text = AGO.format(-minutes, "minute");
  else if (minutes < 24 * 60) text = AGO.format(-Math.floor(minutes / 60), "hour");
  return h("time", { datetime: iso, title: date.toLocaleString() }, text);
}

/** @param {string} name One of the API's, such as `no_repair`. @returns {string} "No repair". */
export function label(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** For a filter. @param {string} any @param {string[]} names @returns {[string, string][]} */
export function choices(any, names) {
  return [["", any], ...names.map((name) => [name, label(name)])];
}

/**
 * A cell may hold a million characters, which would stall the page's layout.
 * @param {string} text
 * @param {number} most
 */
export function clipped(text, most) {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}
