// Requests to the public API. Paths are relative to the page, so a proxy may put both under any prefix.

import { session } from "./session.js";

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */
/** @typedef {{query?: Query, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal}} Extras */
/** @typedef {{location: string, message: string}} Fault */

/** A refusal by the service. `status` is 0 if the service could not be reached. */
export class ApiError extends Error {
  /** @param {number} status @param {string} code @param {string} detail @param {Fault[]} [faults] */
  constructor(status, code, detail, faults = []) {
    super(detail);
    this.status = status;
    this.code = code;
    this.faults = faults;
  }
}

/** @param {string} path @param {Query} [query] Blank values are left out. @returns {URL} */
export function urlOf(path, query = {}) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value].flat()) if ((each ?? "") !== "") url.searchParams.append(name, each);
  }
  return url;
}

/** @returns {Record<string, string>} */
export function authorization() {
  return session.key ? { Authorization: `Bearer ${session.key}` } : {};
}

/** The error for a reply, which may be a proxy's page. @param {number} status @param {string} text */
export function refusal(status, text) {
  if (status === 0) return new ApiError(0, "unreachable", "The service cannot be reached. Check that it is running.");
  let problem;
  try {
    problem = JSON.parse(text);
  } catch {
    problem = null;
  }
  const detail = typeof problem?.detail === "string" ? problem.detail : `The service answered with status ${status}.`;
  const error = new ApiError(status, problem?.code ?? "unexpected_reply", detail, problem?.errors ?? []);
  if (status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: error }));
  return error;
}

/** @param {string} method @param {string} path @param {Extras} [extras] @returns {Promise<Response>} */
export async function request(method, path, { query, body, headers, signal } = {}) {
  const json = body === undefined || body instanceof Blob ? {} : { "Content-Type": "application/json" };
  const init = {
    method,
    signal,
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: { ...authorization(), ...json, ...headers },
  };
  let response;
  try {
    response = await fetch(urlOf(path, query), { ...init, cache: "no-store" });
  } catch (error) {
    throw signal?.aborted ? error : refusal(0, "");
  }
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

async function exchange(method, path, extras) {
  const response = await request(method, path, extras);
  return response.status === 204 ? null : response.json();
}

/** @type {(path: string, query?: Query, signal?: AbortSignal) => Promise<any>} */
export const get = (path, query, signal) => exchange("GET", path, { query, signal });

/** @type {(path: string, body?: unknown, extras?: Extras) => Promise<any>} */
export const post = (path, body, extras) => exchange("POST", path, { body, ...extras });

/** A file is sent as it is. @type {(path: string, body: unknown, extras?: Extras) => Promise<any>} */
export const put = (path, body, extras) => exchange("PUT", path, { body, ...extras });

/** @type {(path: string, body: unknown) => Promise<any>} */
export const patch = (path, body) => exchange("PATCH", path, { body });

/** @type {(path: string, query?: Query) => Promise<null>} */
export const remove = (path, query) => exchange("DELETE", path, { query });

/** Like `get`, but null for what is not there. @param {string} path @param {Query} [query] */
export async function find(path, query) {
  try {
    return await get(path, query);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

/** Every item of a list. @param {string} path @param {Query} [query] @returns {Promise<object[]>} */
export async function everything(path, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...query, limit: 200, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}
