// Files to and from the service.

import { authorization, refusal, request, urlOf } from "./client.js";

const LONGEST_NAME = 70;

/**
 * Uses XMLHttpRequest, since fetch reports no progress of an upload.
 * @param {"POST" | "PUT"} method
 * @param {string} path
 * @param {File} file
 * @param {{hints: import("./client.js").Query, signal: AbortSignal, onProgress: (share: number) => void}} extras
 * @returns {Promise<object>} The table.
 */
export function upload(method, path, file, { hints, signal, onProgress }) {
  const form = new FormData();
  form.append("file", file);
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open(method, urlOf(path, hints));
    for (const [name, value] of Object.entries(authorization())) sending.setRequestHeader(name, value);
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onloadend = () => {
      const { status, responseText } = sending;
      if (status === 200 || status === 201) resolve(JSON.parse(responseText));
      else reject(refusal(status, responseText));
    };
    signal.addEventListener("abort", () => sending.abort());
    sending.send(form);
  });
}

/**
 * A name that any file system takes, such as `total-freight-by-country-2025-03-09.csv`.
 * @param {string} words What the file holds.
 * @param {string} extension
 * @param {Date} [date] When that was so.
 */
export function fileName(words, extension, date = new Date()) {
  const letters = [...(words.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["result"]).join("-")];
  const cut = letters.slice(0, LONGEST_NAME).join("");
  const stem = letters.length > LONGEST_NAME ? cut.replace(/-[^-]*$/, "") : cut;
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => String(part).padStart(2, "0"));
  return `${[stem, ...day].join("-")}.${extension}`;
}

/**
 * A link cannot send a key, so the file is fetched and then handed to the browser.
 * @param {string} path
 * @param {import("./client.js").Query} query
 * @param {string} filename
 */
export async function download(path, query, filename) {
  const response = await request("GET", path, { query });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = filename;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
