// The critic's tree of kinds of fault, at any of its versions.

import { get, post, remove } from "../../api/client.js";
import { go, href, refresh } from "../../shell/router.js";
import { badge, button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { card, facts, figures, padded, page } from "../../ui/layout.js";
import { listTable } from "../../ui/lists.js";
import { notice } from "../../ui/states.js";
import { count, label, moment } from "../../ui/wording.js";

const PATH = "v1/admin/critiques";
const HISTORY = [
  ["Version", ({ version }) => h("a", { href: href("critiques", { version }) }, `Version ${version}`)],
  ["Change", ({ change }) => label(change), "main"],
  ["From", ({ job_id }) => job_id && h("a", { href: href(`jobs/${job_id}/trace`) }, "Its question"), "minor"],
  ["When", ({ created_at }) => created_at && moment(created_at), "figure"],
];

/** @type {import("../../shell/router.js").View} */
export default async function critiques({ query }) {
  const [tree, history] = await Promise.all([get(PATH, { version: query.version }), get(`${PATH}/history`)]);
  const latest = history.items[0]?.version ?? 0;
  const isLatest = tree.version === latest;
  const restore = async () => {
    await post(`${PATH}/restore`, { version: tree.version });
    go("critiques");
  };
  const actions = !isLatest && button("Restore this version", restore, { kind: "primary" });
  return page(
    {
      title: "Critique tree",
      about: "The kinds of fault that the Critic knows. It grows when a repair changes an answer.",
      actions,
    },
    !isLatest && notice("accent", `This is an earlier version. Jobs use version ${latest}.`),
    figures([
      ["Version", tree.version],
      ["Kinds of fault", tree.leaf_count, `of at most ${tree.caps.leaves}`],
      ["Templates", tree.template_count, `at most ${tree.caps.templates_per_leaf} of each kind`],
    ]),
    card({ title: "Kinds of fault" }, padded(tree.branches.map((each) => branch(each, isLatest)))),
    card({ title: "History" }, listTable(HISTORY, [...history.items, { version: 0, change: "the starting tree" }])),
  );
}

function branch({ name, branches, templates }, isEditable) {
  const size = branches.length ? count(branches.length, "kind") : count(templates.length, "template");
  const inside = [
    branches.map((each) => branch(each, isEditable)),
    templates.map((each) => template(each, isEditable)),
  ];
  return h(
    "details.fork",
    { open: true },
    h("summary", icon("forward"), h("strong", label(name)), badge(size)),
    h("div.stack.tight", inside),
  );
}

function template({ id, question, wrong, right, advice, job_id }, isEditable) {
  const confirmRemoval = () => {
    const submit = () => remove(`${PATH}/templates/${encodeURIComponent(id)}`);
    const form = { title: "Remove this template?", action: "Remove", danger: true, submit, done: refresh };
    openDialog(form, h("p", "The tree gets a new version without it. An earlier version can be restored."));
  };
  return h(
    "div.template",
    facts([
      ["Question", question],
      ["Wrong step", h("code", wrong)],
      ["Right steps", h("code", right)],
      ["Advice", advice],
    ]),
    job_id && isEditable && button("Remove", confirmRemoval, { icon: "trash", kind: "quiet" }),
  );
}
