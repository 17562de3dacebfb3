// A dataset's tables, what each can be broken down by, and the keys between them.

import { href } from "../../shell/router.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { card } from "../../ui/layout.js";
import { searchedList } from "../../ui/lists.js";
import { conditions, relationships, titled } from "./model.js";

/** @param {object} document */
export function relationshipCard(document) {
  const end = ({ name, model, table, column }) => [
    h("strong", titled(name, model)),
    h("p.muted", `${table} · ${column}`),
  ];
  const role = ({ from }) => [
    h(
      "div.joins",
      icon("forward"),
      h("span", `has one ${titled(from.key, from.entity).toLowerCase()}`),
      from.entity.default && badge("Default"),
    ),
    from.entity.description && h("p.hint", from.entity.description),
  ];
  const columns = [
    ["Each row of", ({ from }) => end(from)],
    ["Relationship", role],
    ["In", ({ to }) => end(to)],
  ];
  const found = relationships(document);
  const about = found.length ? "Questions join tables only along these." : "None. Each table is asked by itself.";
  const wordsOf = ({ from, to }) => [from.name, from.table, from.key, to.name, to.table].join(" ");
  return card(
    { title: "Relationships", about },
    found.length > 0 && searchedList("Search relationships", columns, found, wordsOf),
  );
}

/** @param {object} dataset @param {import("./model.js").Model} model */
export function tables(dataset, { document }) {
  const byTable = Map.groupBy(Object.entries(document.models), ([name, model]) => (model.table ?? name).toLowerCase());
  const rows = dataset.tables.map((table) => ({ ...table, models: byTable.get(table.name.toLowerCase()) ?? [] }));
  const meaning = ({ models }) => {
    if (!models.length) return h("span.muted", "Not in the model");
    const [[, { description, filter }]] = models;
    const dimensions = models.flatMap(([, model]) =>
      Object.entries(model.dimensions ?? {}).map((each) => titled(...each)),
    );
    return [
      description && h("p", description),
      filter && h("p.muted", "Counts only rows where ", conditions(filter)),
      h(
        "div.row",
        [...new Set(dimensions)].map((name) => badge(name)),
      ),
    ];
  };
  const columns = [
    ["Table", ({ id, name }) => h("a", { href: href(`tables/${id}`) }, name)],
    ["Can be broken down by", meaning, "main"],
  ];
  return [relationshipCard(document), card({ title: "Tables" }, searchedList("Search tables", columns, rows))];
}
