// One dataset: its metrics, its tables, its model's versions, its tests and who may see what.

import { get, post } from "../../api/client.js";
import { can } from "../../api/session.js";
import { href, refresh } from "../../shell/router.js";
import { button, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page, tabs } from "../../ui/layout.js";
import { forPeople } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { count, moment } from "../../ui/wording.js";
import { originBadge } from "./datasets.js";
import { metrics } from "./metrics.js";
import { readModel } from "./model.js";
import { policies } from "./policies.js";
import { confirmDeletion, openSettings } from "./settings.js";
import { tables } from "./tables.js";
import { confirmedAnswers, openImport, versions } from "./versions.js";

const TABS = [
  { tab: undefined, label: "Metrics", build: metrics },
  { tab: "tables", label: "Tables", build: tables },
  { tab: "model", label: "Model", build: versions },
  { tab: "tests", label: "Tests", build: confirmedAnswers },
  { tab: "access", label: "Access", build: policies, role: "admin" },
];

/** @type {import("../../shell/router.js").View} */
export default async function dataset({ id, query }) {
  const [dataset, model] = await Promise.all([get(`v1/datasets/${id}`), readModel(id)]);
  const offered = TABS.filter(({ role }) => can(role ?? "reader"));
  const shown = offered.find(({ tab }) => tab === query.tab) ?? offered[0];
  const reread = async () => {
    await post(`v1/datasets/${id}/refresh`).finally(refresh);
    toast("Its tables were read again");
  };
  const actions = [
    can("admin") && [
      iconButton("Delete the dataset", "trash", () => confirmDeletion(dataset)),
      button("Settings", () => openSettings(dataset, model), { icon: "sliders" }),
    ],
    can("member") && [
      dataset.source_id && button("Refresh", reread, { icon: "refresh" }),
      h("a.button.primary", { href: href("ask", { dataset: id }) }, "Ask a question"),
    ],
  ];
  const about = [
    originBadge(dataset),
    h("span", count(dataset.tables.length, "table")),
    dataset.refreshed_at && h("span", "Read ", moment(dataset.refreshed_at)),
    h("a", { href: href("jobs", { dataset_id: id }) }, "Its questions"),
  ];
  return page(
    { title: dataset.name, about, back: ["Datasets", href("datasets")], actions },
    dataset.error && notice("bad", `The last refresh failed. ${forPeople(dataset.error.detail)}`),
    model.isDraft && unreviewed(dataset),
    tabs(
      offered.map(({ tab, label }) => [label, href(`datasets/${id}`, { tab })]),
      shown.label,
    ),
    await shown.build(dataset, model),
  );
}

function unreviewed(dataset) {
  const tools = h(
    "div.row",
    h("a.button", { href: href(`datasets/${dataset.id}/draft`) }, "Review the draft"),
    button("Import from dbt", () => openImport(dataset), { icon: "upload" }),
  );
  const words = "This model was drafted from the tables, and nobody has reviewed it. It knows no business rules.";
  return notice("warn", h("p", words), can("admin") && tools);
}
