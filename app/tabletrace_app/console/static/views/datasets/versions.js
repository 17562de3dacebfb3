// A dataset's model as a whole: importing it, editing its text, its versions, and the answers that test it.

import { everything, get, post } from "../../api/client.js";
import { download, fileName } from "../../api/files.js";
import { can } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { badge, button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, textarea } from "../../ui/fields.js";
import { card, facts, padded } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { capital } from "../../ui/plain.js";
import { empty } from "../../ui/states.js";
import { count, moment } from "../../ui/wording.js";
import { jobColumns } from "../jobs/list.js";
import { MONTHS } from "../tables/editing.js";
import { confirmChange, notHonoured, testChange } from "./changing.js";

/** A model that is refused keeps its form open. @param {() => Blob} read */
function openModelForm(dataset, title, read, tag, ...fields) {
  const submit = async () => [read(), await testChange(dataset, read(), tag)];
  const done = ([model, report]) => confirmChange(dataset, model, { title: "Apply this model?", report });
  return openDialog({ title, action: "Continue", submit, done }, fields);
}

/** @param {object} dataset */
export function openImport(dataset) {
  const file = h("input", { type: "file", required: true, accept: ".json,.yml,.yaml" });
  const hint = [
    "Run ",
    h("code", "dbt parse"),
    ", and choose ",
    h("code", "target/semantic_manifest.json"),
    ". A model in Tabletrace's YAML works too.",
  ];
  openModelForm(dataset, "Import from dbt", () => file.files[0], null, field("File", file, hint));
}

function openText(dataset, { document, tag }) {
  const text = textarea(JSON.stringify(document, null, 2), {
    rows: 22,
    class: "mono",
    spellcheck: "false",
    required: true,
  });
  openModelForm(
    dataset,
    "Edit the model",
    () => new Blob([text.value]),
    tag,
    field("Model", text, "As JSON or YAML."),
  ).classList.add("wide");
}

/** @param {object} dataset @param {import("./model.js").Model} model */
export async function versions(dataset, model) {
  const path = `v1/datasets/${dataset.id}/semantic-model`;
  const [history, keys] = await Promise.all([
    get(`${path}/versions`, { limit: 1 }),
    can("admin") ? everything("v1/admin/keys") : [],
  ]);
  const { document } = model;
  const actions = [
    button("Download", () => download(path, {}, fileName(`${dataset.name} model`, "json")), { icon: "download" }),
    can("admin") && [
      h("a.button", { href: href(`datasets/${dataset.id}/draft`) }, "Draft from the tables"),
      button("Edit as text", () => openText(dataset, model), { icon: "edit" }),
      button("Import from dbt", () => openImport(dataset), { icon: "upload" }),
    ],
  ];
  const goBack = async ({ version, fiscal_year_start, time_zone }) => {
    const earlier = await get(path, { version });
    const calendar = Object.keys(earlier).length > 0 && { fiscal_year_start, time_zone };
    const apply = () => post(`${path}/rollback`, { version });
    await confirmChange(dataset, { ...calendar, ...earlier }, { title: `Go back to version ${version}?`, apply });
  };
  const columns = [
    [
      "Version",
      ({ version, restored_from: from }) => [
        h("strong", `Version ${version}`),
        from && h("p.muted", `A return to version ${from}`),
      ],
      "main",
    ],
    ["By", ({ key_id }) => keys.find(({ id }) => id === key_id)?.name, "minor"],
    ["When", ({ created_at }) => moment(created_at), "figure"],
    [
      "Actions",
      (each) =>
        each.version === dataset.model_version
          ? badge("In use", "good")
          : can("admin") && button("Go back to it", () => goBack(each)),
      "actions",
    ],
  ];
  const [metrics, models] = [document.metrics, document.models].map(Object.keys);
  const summary = facts([
    ["Holds", `${count(metrics.length, "metric")} on ${count(models.length, "table")}`],
    ["Fiscal year opens in", MONTHS[(document.fiscal_year_start ?? dataset.fiscal_year_start) - 1]],
    ["Time zone", document.time_zone ?? dataset.time_zone],
    ["Weeks start on", capital(document.week_start ?? "monday")],
    ["Its id, for programs", h("code", dataset.id)],
    ["Notes", document.notes],
  ]);
  return [
    card(
      { title: "Model", about: "A change is tested before it is applied.", actions },
      padded(summary, notHonoured(history.items[0].unsupported)),
    ),
    card({ title: "Versions" }, pagedList({ path: `${path}/versions`, fixed: { limit: 10 }, columns, none: null })),
  ];
}

/** @param {object} dataset */
export function confirmedAnswers(dataset) {
  const none = empty("check", "No confirmed answers yet", "Ask a question whose answer you know, and choose Confirm.");
  const about = "Before a change to the model is applied, each is asked with and without it.";
  const columns = jobColumns().filter(([header]) => header !== "Confidence");
  return card(
    { title: "Confirmed answers", about },
    pagedList({ path: `v1/datasets/${dataset.id}/confirmed-answers`, columns, none }),
  );
}
