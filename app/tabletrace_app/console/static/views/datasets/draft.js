// Reviewing a model that was drafted from a dataset's tables, before it is applied.

import { get } from "../../api/client.js";
import { go, href } from "../../shell/router.js";
import { button, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { checkbox } from "../../ui/fields.js";
import { bullets, card, padded, page } from "../../ui/layout.js";
import { searchedList } from "../../ui/lists.js";
import { notice } from "../../ui/states.js";
import { confirmChange } from "./changing.js";
import { metricColumn, openMetric } from "./metrics.js";
import { conditions, readModel, titled } from "./model.js";
import { relationshipCard } from "./tables.js";

/** @type {import("../../shell/router.js").View} */
export default async function draft({ id }) {
  const [dataset, { document, tag }] = await Promise.all([get(`v1/datasets/${id}`), readModel(id, "/draft")]);
  const dropped = new Set();
  const rules = Object.entries(document.models)
    .filter(([, model]) => model.filter)
    .map(([name, model]) => ({
      name,
      ...checkbox([`In ${titled(name, model)}, count only rows where `, conditions(model.filter)], true),
    }));

  const reviewed = () => {
    const result = structuredClone(document);
    for (const name of dropped) delete result.metrics[name];
    for (const { name, box } of rules) if (!box.checked) delete result.models[name].filter;
    return result;
  };
  const apply = () =>
    confirmChange(dataset, reviewed(), { title: "Apply the draft?", tag, done: () => go(`datasets/${id}`) });
  const applier = () => button("Apply the draft", apply, { kind: "primary" });
  const notes =
    document.notes
      ?.split("\n")
      .filter(Boolean)
      .map((line) => line.replace(/^- /, "")) ?? [];
  return page(
    {
      title: "Review the draft",
      about: "These are guesses from the tables. Untick what is wrong, and add your own rules and words to the rest.",
      back: [dataset.name, href(`datasets/${id}`)],
      actions: applier(),
    },
    dataset.model_version > 1 &&
      notice("warn", "Applying it replaces the dataset's model. You can go back afterwards."),
    rules.length > 0 &&
      card(
        { title: "Rows left out", about: "These look like deleted or test rows." },
        padded(rules.map(({ element }) => element)),
      ),
    card({ title: "Metrics" }, metricList(document, dropped)),
    relationshipCard(document),
    notes.length > 0 && card({ title: "Notes" }, padded(bullets(notes, Infinity))),
    h("div.row.end", applier()),
  );
}

function metricList(document, dropped) {
  const rows = Object.entries(document.metrics);
  const [header, describe, ...kinds] = metricColumn(document);
  const keep = ([name, metric]) => {
    const onchange = ({ target }) => (target.checked ? dropped.delete(name) : dropped.add(name));
    const attributes = {
      type: "checkbox",
      checked: !dropped.has(name),
      "aria-label": `Keep ${titled(name, metric)}`,
      onchange,
    };
    return h("label.checkbox", h("input", attributes));
  };
  const edit = (row) =>
    iconButton(`Edit ${titled(...row)}`, "edit", () =>
      openMetric(...row, (metric) => {
        row[1] = document.metrics[row[0]] = metric;
        list.redraw();
      }),
    );
  const columns = [
    ["Keep", keep, "actions"],
    [header, describe, ...kinds],
    ["Actions", edit, "actions"],
  ];
  const list = searchedList("Search metrics", columns, rows);
  return list;
}
