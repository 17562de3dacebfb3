// A dataset's metrics in words, each of which can be run by a period or a dimension.

import { can } from "../../api/session.js";
import { badge, button, iconButton } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, linesOf, select, textarea, textOf } from "../../ui/fields.js";
import { searchedList } from "../../ui/lists.js";
import { empty } from "../../ui/states.js";
import { startJob } from "../job/starting.js";
import { confirmChange } from "./changing.js";
import { alsoCalled, definition, reachOf, titled } from "./model.js";

const GRAINS = ["day", "week", "month", "quarter", "year"];

/** @param {object} document @returns {import("../../ui/lists.js").Column} For rows that are a name and a metric. */
export function metricColumn(document) {
  const cell = ([name, metric]) => [
    h(
      "div.row",
      h("strong", titled(name, metric)),
      metric.unit && badge(metric.unit),
      metric.refused && badge("Not usable", "bad"),
    ),
    metric.description && h("p", metric.description),
    h("p.muted", null, definition(document, name)),
    alsoCalled(metric.synonyms),
  ];
  return ["Metric", cell, "main"];
}

/** @param {object} dataset @param {import("./model.js").Model} model */
export function metrics(dataset, model) {
  const { document, isDraft, tag } = model;
  const all = Object.entries(document.metrics);
  if (!all.length) return h("div.card", empty("pulse", "No metrics", "Questions are read from the tables' columns."));
  const edit = (name) =>
    openMetric(name, document.metrics[name], (metric) =>
      confirmChange(dataset, { ...document, metrics: { ...document.metrics, [name]: metric } }, { tag }),
    );
  const tools = ([name, metric]) =>
    !isDraft && [
      can("admin") && iconButton(`Edit ${titled(name, metric)}`, "edit", () => edit(name)),
      can("member") && !metric.refused && button("Show", () => openQuery(dataset, name, metric)),
    ];
  return h(
    "section.card",
    { "aria-label": "Metrics" },
    searchedList("Search metrics", [metricColumn(document), ["Actions", tools, "actions"]], all),
  );
}

/** @param {string} name @param {object} metric @param {(metric: object) => unknown} done */
export function openMetric(name, metric, done) {
  const label = input(titled(name, metric), { required: true });
  const description = textarea(metric.description);
  const synonyms = textarea(metric.synonyms?.join("\n"));
  const unit = input(metric.unit);
  const filter = textarea(metric.filter?.join("\n"), { class: "mono", spellcheck: "false" });
  const submit = () => {
    const given = {
      description: textOf(description),
      synonyms: linesOf(synonyms),
      unit: textOf(unit),
      filter: linesOf(filter),
    };
    if (label.value !== titled(name, metric)) given.label = textOf(label);
    if (filter.value === filter.defaultValue) delete given.filter;
    return Object.fromEntries(
      Object.entries({ ...metric, ...given }).filter(([, value]) => value !== null && value.length !== 0),
    );
  };
  // A condition may span lines, so one that was not touched is not read back from them.
  filter.defaultValue = filter.value;
  openDialog(
    { title: `Edit ${titled(name, metric)}`, action: "Continue", submit, done },
    field("Name", label),
    field("Description", description),
    field("Also called", synonyms, "One on each line."),
    field("Unit", unit),
    field("Only where", filter, "One condition on each line, such as: status <> 'cancelled'"),
  );
}

async function openQuery(dataset, name, metric) {
  const { dimensions, isDated } = await reachOf(dataset.id, name);
  const period = select([["", "All together"], ...GRAINS.map((grain) => [`metric_time__${grain}`, `By ${grain}`])]);
  const by = select([["", "Nothing"], ...dimensions]);
  const [start, end] = ["start_time", "end_time"].map((each) => input("", { type: "date", name: each }));
  const submit = () => {
    const metric_query = {
      metrics: [name],
      group_by: [period.value, by.value].filter(Boolean),
      order_by: [period.value || (by.value && `-${name}`)].filter(Boolean),
      start_time: textOf(start),
      end_time: textOf(end),
    };
    return startJob("v1/jobs", { dataset_id: dataset.id, metric_query });
  };
  openDialog(
    { title: titled(name, metric), action: "Show", submit },
    field("Broken down by", by),
    isDated && [field("Over time", period), h("div.options", field("From", start), field("To", end))],
  );
}
