// A request as a command for a POSIX shell.

import { urlOf } from "./client.js";
import { session } from "./session.js";

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/**
 * The key is left to the shell's `$KEY`, since commands end up in chats and tickets.
 * @param {string} path
 * @param {import("./client.js").Query} query
 * @param {object} [body]
 * @returns {string}
 */
export function curl(path, query, body) {
  const parts = [`curl -s ${quoted(urlOf(path, query).href)}`];
  if (session.key) parts.push('-H "Authorization: Bearer $KEY"');
  if (body) parts.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);
  return parts.join(" \\\n  ");
}
