// Starting a job, and going to its page or waiting for it.

import { post, request } from "../../api/client.js";
import { go } from "../../shell/router.js";

const WAIT = { wait: 30 };

/** @param {string} path @param {object} body */
export async function startJob(path, body) {
  go(`jobs/${(await post(path, body)).id}`);
}

/** @param {string} path @param {object} body @param {Record<string, string>} [headers] @returns {Promise<object>} */
export async function askAndWait(path, body, headers) {
  let job = await post(path, body, { query: WAIT, headers });
  while (!job.finished_at) job = await (await request("GET", `v1/jobs/${job.id}`, { query: WAIT, headers })).json();
  return job;
}
