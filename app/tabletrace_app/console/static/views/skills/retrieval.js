// Which skills a question would retrieve, and their scores.

import { get } from "../../api/client.js";
import { go } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { input, select } from "../../ui/fields.js";
import { card, facts, padded } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { deferred, empty } from "../../ui/states.js";
import { choices, label } from "../../ui/wording.js";
import { OPERATIONS, POLARITIES } from "./badges.js";
import { bankPage, skillLink } from "./bank.js";

const COLUMNS = [
  ["Skill", (match) => [skillLink(match.skill), match.retrieved && h("div.row", badge("Retrieved", "good"))], "main"],
  ["Cosine", ({ dense }) => dense?.toFixed(3) ?? "–", "figure", "minor"],
  ["BM25", ({ lexical }) => lexical.toFixed(3), "figure", "minor"],
  ["Threshold", ({ threshold }) => threshold.toFixed(3), "figure", "minor"],
  ["Score", ({ score }) => h("strong", score.toFixed(3)), "figure"],
];

/** @type {import("../../shell/router.js").View} */
export default function retrieval({ query }) {
  const attributes = {
    type: "search",
    "aria-label": "Question",
    placeholder: "A question",
    required: true,
    maxlength: 2000,
  };
  const question = input(query.q, { ...attributes, "data-focus": "" });
  const operation = select(choices("The question's own operation", OPERATIONS), query.operation, {
    "aria-label": "Operation",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    go("skills/search", { q: question.value, operation: operation.value });
  };
  const form = h(
    "form.card.filters",
    { role: "search", onsubmit },
    question,
    operation,
    h("button.button.primary", "Search"),
  );
  const none = h(
    "div.card",
    empty(
      "search",
      "Try a question",
      "See which skills the model would be shown for it, and how near the others come.",
    ),
  );
  return bankPage("Retrieval search", form, query.q ? deferred(() => scores(query)) : none);
}

async function scores({ q, operation }) {
  const found = await get("v1/admin/skills/search", { q, operation });
  const branch = (polarity) => {
    const none = padded(h("p.muted", "No active skill of this kind comes near."));
    return card(
      { title: `${label(polarity)} skills` },
      found[polarity].length ? listTable(COLUMNS, found[polarity]) : none,
    );
  };
  const reading = facts([
    ["Operation", label(found.operation)],
    ["Compared as", h("code", found.outline)],
    [
      "Retrieval",
      found.embedding_model ? `Hybrid, with ${found.embedding_model}` : "Lexical: no embedding model is loaded",
    ],
  ]);
  return h("div.stack", h("div.card.padded", reading), POLARITIES.map(branch));
}
