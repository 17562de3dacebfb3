// Each request to the model, with its tokens and time.

import { code } from "../../ui/code.js";
import { badge, button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { card } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { figure } from "../../ui/numbers.js";
import { notice } from "../../ui/states.js";
import { duration, label } from "../../ui/wording.js";

const COLUMNS = [
  ["Call", (call) => [`${call.number}. ${label(call.role)} `, call.error && badge("Failed", "bad")], "main"],
  ["Trajectories", (call) => call.trajectories.map((place) => place + 1).join(", "), "figure", "minor"],
  ["Prompt", (call) => figure(call.prompt_tokens), "figure"],
  ["Cached", (call) => figure(call.cached_tokens), "figure", "minor"],
  ["Completion", (call) => figure(call.completion_tokens), "figure", "minor"],
  ["Time", (call) => duration(call.seconds), "figure"],
  ["Actions", (call) => button("Read", () => openCall(call), { kind: "quiet" }), "actions"],
];

/** @param {object} trace */
export function modelCalls({ model_calls }) {
  const calls = model_calls.map((call, place) => ({ ...call, number: place + 1 }));
  return calls.length > 0 && card({ title: "Model calls" }, listTable(COLUMNS, calls));
}

function openCall({ number, role, continues, messages, replies, error }) {
  const part = (name, text) => h("div.stack.tight", h("h3.eyebrow", name), code(text));
  openDialog(
    { title: `Call ${number}: ${role}` },
    continues !== null && h("p.muted", `Its prompt opens with that of call ${continues + 1}.`),
    messages.map((message) => part(message.role, message.content)),
    replies.map((reply) => part("Reply", reply)),
    error && notice("bad", error),
  ).classList.add("wide");
}
