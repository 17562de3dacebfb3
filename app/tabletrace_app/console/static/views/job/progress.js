// The steps of a job as they arrive.

import { post } from "../../api/client.js";
import { followJob } from "../../api/events.js";
import { can } from "../../api/session.js";
import { refresh } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { fill, h } from "../../ui/dom.js";
import { card } from "../../ui/layout.js";
import { failure } from "../../ui/states.js";
import { tracedStep } from "../trace/steps.js";

const SAID = {
  queued: "Waiting for a worker",
  running: "Planning the next step",
  lost: "The connection broke. Trying again",
};

/** Builds the view again when the job has ended. @param {object} job @param {AbortSignal} signal */
export function progress(job, signal) {
  const steps = h("ol.steps", { "aria-label": "Steps so far" });
  const words = h("span", SAID[job.status]);
  const body = h("div.padded.stack", steps, h("p.working", { role: "status" }, words));
  let attempt = 0;

  const onEvent = (name, data) => {
    fill(words, SAID[name === "lost" ? name : (data.status ?? "running")]);
    if (name !== "step") return;
    if (data.attempt > attempt) fill(steps);
    attempt = data.attempt;
    const note = `Trajectory ${data.trajectories.map((place) => place + 1).join(", ")}`;
    steps.append(tracedStep(data, data.number, note));
  };
  followJob(job.id, signal, onEvent).then(refresh, (error) => signal.aborted || fill(body, failure(error, refresh)));

  const actions = can("member") && button("Cancel", () => post(`v1/jobs/${job.id}/cancel`), { icon: "close" });
  const element = card({ title: "Working on it", about: "Not every step ends up in the answer.", actions }, body);
  element.classList.add("arriving");
  return element;
}
