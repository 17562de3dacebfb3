// How the queue and the workers are doing.

import { get } from "../../api/client.js";
import { meter } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { card, figures, page } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { empty, notice } from "../../ui/states.js";
import { duration, label } from "../../ui/wording.js";

const POLL_SECONDS = 5;
const DOWN = {
  queue: "Redis is not available. Accepted jobs wait until it is back.",
  workers: "No worker is alive. Jobs are accepted, and wait for one.",
  model: "A worker can reach none of its model servers. Jobs that need the model wait.",
};
const LANES = [
  ["Lane", (lane) => h("strong", label(lane.lane)), "main"],
  ["Queued", (lane) => figure(lane.queued), "figure"],
  ["Running", (lane) => figure(lane.running), "figure"],
  ["Longest wait", (lane) => (lane.queued ? duration(lane.longest_wait_seconds) : "–"), "figure"],
];
const WORKERS = [
  ["Worker", (worker) => h("code", worker.name), "main"],
  ["Busy slots", ({ running, slots }) => [meter(running / slots), ` ${running} of ${slots}`], "figure"],
  ["Slots for batches", (worker) => worker.batch_slots, "figure", "minor"],
  [
    "Model servers up",
    ({ model_servers: all, model_servers_up: up }) => (all ? `${up} of ${all}` : "None set"),
    "figure",
    "minor",
  ],
];

/** @type {import("../../shell/router.js").View} */
export default async function queue({ signal }) {
  const read = async () => health(await get("v1/admin/queue", {}, signal));
  const content = h("div.stack", await read());
  const poll = async () => {
    if (signal.aborted) return;
    // Figures that can no longer be read go, rather than stand still.
    if (!document.hidden) fill(content, await read().catch((error) => notice("bad", error.message)));
    setTimeout(poll, POLL_SECONDS * 1000);
  };
  setTimeout(poll, POLL_SECONDS * 1000);
  return page(
    { title: "Queue", about: `This workspace's unfinished jobs, read every ${POLL_SECONDS} seconds.` },
    content,
  );
}

function health({ down, lanes, workers }) {
  const total = (items, name) => figure(items.reduce((sum, item) => sum + item[name], 0));
  const none = empty("pulse", "No workers", "Start one with: tabletrace worker");
  return [
    down.length
      ? down.map((part) => notice("bad", DOWN[part]))
      : notice("good", "All is well. No job is waiting for a part that is down."),
    figures([
      ["Queued", total(lanes, "queued")],
      ["Running", total(lanes, "running")],
      ["Workers", figure(workers.length)],
      ["Slots", total(workers, "slots")],
    ]),
    card({ title: "Lanes" }, listTable(LANES, lanes)),
    card(
      { title: "Workers", about: "They serve every workspace." },
      workers.length ? listTable(WORKERS, workers) : none,
    ),
  ];
}
