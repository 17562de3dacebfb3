// A job's server-sent events. EventSource cannot send a key, so the stream is read with fetch.

import { ApiError, request } from "./client.js";

const FIRST_WAIT_MILLISECONDS = 250;
const LONGEST_WAIT_MILLISECONDS = 2000;

/**
 * Follows a job to its end, going on from the last event after a broken connection.
 * @param {string} jobId
 * @param {AbortSignal} signal
 * @param {(name: "status" | "step" | "lost", data?: any) => void} onEvent
 * @returns {Promise<object>} The ended job.
 */
export async function followJob(jobId, signal, onEvent) {
  let lastId = "";
  for (let wait = FIRST_WAIT_MILLISECONDS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MILLISECONDS)) {
    try {
      const response = await request("GET", `v1/jobs/${jobId}/events`, {
        headers: { "Last-Event-ID": lastId },
        signal,
      });
      for await (const { event, id, data } of eventsOf(response)) {
        if (event === "end") return data;
        if (event === "problem") throw new ApiError(data.status, data.code, data.detail);
        lastId = id ?? lastId;
        onEvent(event, data);
      }
    } catch (error) {
      const isFinal = error.status >= 400 && error.status < 500 && error.status !== 429;
      if (signal.aborted || isFinal) throw error;
    }
    onEvent("lost");
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const blocks = (unfinished + part.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const lines = block.split("\n");
      const field = (name) => lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
      if (field("data")) yield { event: field("event"), id: field("id"), data: JSON.parse(field("data")) };
    }
  }
}
