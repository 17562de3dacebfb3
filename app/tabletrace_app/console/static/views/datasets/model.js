// A dataset's semantic model: read from the service, and put into words.

import { get, request } from "../../api/client.js";
import { h } from "../../ui/dom.js";
import { capital, inWords, listed, spoken } from "../../ui/plain.js";

/** @typedef {{document: object, isDraft: boolean, tag: string}} Model `tag` names the version that was read. */

const AGGREGATIONS = {
  sum: "The total of",
  count: "The count of",
  count_distinct: "The number of different values of",
  sum_boolean: "The number of rows where",
  average: "The average",
  min: "The lowest",
  max: "The highest",
  median: "The median",
};

/** @param {string} datasetId @param {"" | "/draft"} [part] @returns {Promise<Model>} */
export async function readModel(datasetId, part = "") {
  const response = await request("GET", `v1/datasets/${datasetId}/semantic-model${part}`);
  const [isDraft, tag] = [response.headers.has("Tabletrace-Draft"), response.headers.get("ETag")];
  return { document: { models: {}, metrics: {}, ...(await response.json()) }, isDraft, tag };
}

/**
 * What a metric can be broken down and filtered by.
 * @returns {Promise<{dimensions: [name: string, label: string][], isDated: boolean, valuesOf: Function}>}
 */
export async function reachOf(datasetId, metric) {
  const catalog = await get(`v1/datasets/${datasetId}/catalog`, { q: metric });
  const roots = catalog.metrics.find(({ name }) => name === metric)?.of ?? [];
  const [first = [], ...others] = roots.map((root) => catalog.dimensions[root]);
  const shared = first.filter((name) => others.every((names) => names.includes(name)));
  return {
    dimensions: shared.filter((name) => name !== "metric_time").map((name) => [name, capital(spoken(name))]),
    isDated: shared.includes("metric_time"),
    valuesOf: (name) => catalog.values[name.split("__").slice(-2).join("__")],
  };
}

/** @param {string} name @param {{label?: string}} [thing] */
export function titled(name, thing) {
  return thing?.label ?? capital(spoken(name));
}

/** In words where there are any for it. @param {string} sql */
export function formula(sql) {
  return inWords(sql) ?? h("code", sql);
}

/** @param {string[]} [filters] */
export function conditions(filters = []) {
  return filters.map((each, place) => [
    place > 0 && " and ",
    formula(filters[1] && /\bor\b/i.test(each) ? `(${each})` : each),
  ]);
}

/** How a metric is worked out, as a sentence. @param {object} document @param {string} name */
export function definition(document, name) {
  const metric = document.metrics[name];
  if (metric.refused) return `It cannot be used: ${metric.refused}.`;
  return [figureOf(document, metric), metric.filter && [", where ", conditions(metric.filter)], "."];
}

function figureOf(document, metric) {
  const input = ({ metric: name, filter, offset, offset_to_grain: grain }) => [
    spoken(name),
    filter && [" where ", conditions(filter)],
    offset && `, ${offset} earlier`,
    grain && `, at the start of the ${grain}`,
  ];
  if (metric.conversion) {
    const kind = metric.calculation === "conversions" ? "The number" : "The share";
    const [base, next] = [metric.base, metric.conversion].map(({ measure }) => spoken(measure));
    const within = metric.window && ` within ${metric.window}`;
    return [`${kind} of ${base} followed by ${next} of the same ${spoken(metric.entity)}`, within];
  }
  if (metric.numerator) return ["The ratio of ", input(metric.numerator), " to ", input(metric.denominator)];
  if (metric.expr) {
    const named = Object.entries(metric.inputs ?? {}).filter(([key, each]) => String(Object.values(each)) !== key);
    return [formula(metric.expr), named.map(([key, each]) => [`; ${spoken(key)} is `, input(each)])];
  }
  const { window, grain_to_date: grain } = metric.cumulative ?? {};
  const span = window ? `over the last ${window}` : grain ? `from the start of the ${grain}` : "over all time";
  return [measureOf(document, metric.measure), metric.cumulative && `, running ${span}`];
}

function measureOf({ models }, name) {
  const [home, model] = Object.entries(models).find(([, each]) => each.measures?.[name]) ?? [];
  if (!model) return spoken(name);
  const { agg = "sum", expr = name, percentile, snapshot } = model.measures[name];
  const rows = model.label?.toLowerCase() ?? spoken(home);
  const lead = agg === "percentile" ? `Percentile ${100 * percentile} of` : AGGREGATIONS[agg];
  return [
    String(expr) === "1" && ["sum", "count"].includes(agg)
      ? `The number of rows in ${rows}`
      : [`${lead} `, formula(expr), ` in ${rows}`],
    snapshot && `, on each period's ${snapshot.choice === "min" ? "first" : "last"} date`,
    model.filter && [" (only rows where ", conditions(model.filter), ")"],
  ];
}

/** Each key from a model's rows to the one row of another. @param {object} document */
export function relationships({ models }) {
  const all = Object.entries(models).flatMap(([name, model]) =>
    Object.entries(model.entities ?? {}).map(([key, entity]) => {
      const column = (entity.expr ?? key).replace(/^"([^"]+)"$/, "$1");
      return { name, model, key, entity, column, table: model.table ?? name, type: entity.type ?? "foreign" };
    }),
  );
  const parents = Map.groupBy(
    all.filter(({ type }) => type !== "foreign"),
    ({ key }) => key,
  );
  return all.flatMap((from) =>
    (parents.get(from.key) ?? [])
      .filter((to) => to !== from && (from.type === "foreign" || all.indexOf(from) < all.indexOf(to)))
      .map((to) => ({ from, to })),
  );
}

/** @param {string[]} [synonyms] */
export function alsoCalled(synonyms) {
  return synonyms?.length > 0 && h("p.muted", `Also called ${listed(synonyms.map((each) => `“${each}”`))}`);
}
