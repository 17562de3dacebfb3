// What was withheld, refused or marked wrong, by the word that was missing, and the feedback that awaits approval.

import { get, post } from "../../api/client.js";
import { go, href, refresh } from "../../shell/router.js";
import { badge, button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { select } from "../../ui/fields.js";
import { card, disclosure, page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { empty, notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { clipped, count, moment } from "../../ui/wording.js";
import { toldOf } from "../job/wording.js";
import { scopeNames } from "../tables/naming.js";
import { askAllAgain, openDefinition } from "./defining.js";

const OPEN_QUESTIONS = 3;
const KINDS = { withheld: ["Withheld", "warn"], refused: ["Refused", "warn"], wrong: ["Marked wrong", "bad"] };
const SPANS = [7, 30, 90, 365].map((days) => [days, `The last ${days} days`]);

/** @type {import("../../shell/router.js").View} */
export default async function review({ query }) {
  const asked = { dataset_id: query.dataset_id, days: query.days ?? 30 };
  const [names, misses, pending] = await Promise.all([
    scopeNames(),
    get("v1/admin/misses", asked),
    get("v1/admin/feedback", { limit: 1 }),
  ]);
  const filter = (name, label, choices) =>
    select(choices, asked[name], {
      "aria-label": label,
      onchange: ({ target }) => go("review", { ...asked, [name]: target.value }),
    });
  const actions = [
    names.datasets.size > 0 && filter("dataset_id", "Dataset", [["", "Anywhere"], ...names.datasets]),
    filter("days", "Since", SPANS),
  ];
  return page(
    { title: "Review", about: "Questions that got no good answer, by the word that was missing.", actions },
    pending.items.length > 0 && awaiting(),
    misses.truncated &&
      notice("accent", "There were too many to read, so these are the newest. Choose a dataset or fewer days."),
    misses.items.map((miss) => group(miss, names)),
    !misses.items.length &&
      h(
        "div.card",
        empty("check", "Nothing to review", "A question leaves this list once it has been asked again and answered."),
      ),
  );
}

function group(miss, names) {
  const { word, questions, dataset_id, table_ids } = miss;
  const line = ({ job_id, question, kind, answer, times, asked_at }) =>
    h(
      "div.entry.miss",
      h(
        "div",
        h("a.plain", { href: href(`jobs/${job_id}`) }, h("strong", clipped(question, 200))),
        h("p.muted", { class: kind === "wrong" && "struck" }, clipped(toldOf({ result: { answer } }), 160)),
      ),
      h(
        "div.row",
        badge(...KINDS[kind]),
        times > 1 && h("span.hint", `${times} times`),
        h("span.hint", moment(asked_at)),
      ),
    );
  const rest = questions.slice(OPEN_QUESTIONS);
  const actions = [
    button("Ask again", () => askAllAgain(miss), { icon: "refresh" }),
    button(word ? "Define it" : "Define a word", () => openDefinition(miss), { icon: "edit", kind: word && "primary" }),
  ];
  return card(
    {
      title: word ? `“${word}”` : "No word was missing",
      about: [`${count(miss.count, "question")} on `, names.links(dataset_id, table_ids)],
      actions,
    },
    questions.slice(0, OPEN_QUESTIONS).map(line),
    rest.length > 0 &&
      h(
        "div.card-foot.more-misses",
        disclosure(count(rest.length, "more question"), () => rest.map(line)),
      ),
  );
}

function awaiting() {
  const said = ({ job_id, question, subject, feedback: { correct, expected, comment } }) => [
    h("a", { href: href(`jobs/${job_id}`) }, clipped(question, 200)),
    h(
      "p.muted",
      `${subject} says it is ${correct ? "right" : "wrong"}`,
      expected && `, and should be ${expected.join(", ")}`,
      ". ",
      comment,
    ),
  ];
  const decide = (id, verb, told) => async () => {
    await post(`v1/admin/feedback/${id}/${verb}`);
    toast(told);
    await refresh();
  };
  const tools = ({ id }) => [
    button("Reject", decide(id, "reject", "Rejected")),
    button("Approve", decide(id, "approve", "Approved")),
  ];
  const columns = [
    ["Question", said, "main"],
    ["Actions", tools, "actions"],
  ];
  const head = {
    title: "Feedback from users",
    about: "Nothing is learned from a token's feedback until you approve it.",
  };
  return card(head, pagedList({ path: "v1/admin/feedback", fixed: { limit: 10 }, columns, none: null }));
}
