// Starting a job, and going to its page.

import { post } from "../../api/client.js";
import { go } from "../../shell/router.js";

let unseen = null;

/** @param {string} path @param {object} body */
export async function startJob(path, body) {
  unseen = (await post(path, body)).id;
  go(`jobs/${unseen}`);
}

/** True once, for the job that was just started here: nobody has seen its answer yet. @param {string} id */
export function isFirstSight(id) {
  if (id !== unseen) return false;
  unseen = null;
  return true;
}
