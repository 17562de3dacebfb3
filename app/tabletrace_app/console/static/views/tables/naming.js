// How tables and datasets are named in lists and filters.

import { get } from "../../api/client.js";
import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/wording.js";

const NAMED = 200;

/** @param {object} table */
export function sizeOf(table) {
  return `${count(table.row_count, "row")} · ${count(table.columns.length, "column")}`;
}

/** A sheet is known by its workbook too. @param {object} table */
export function fullName({ name, workbook }) {
  return workbook ? `${workbook} › ${name}` : name;
}

/** The names of the newest datasets and tables, and the filters that offer them. */
export async function scopeNames() {
  const pages = await Promise.all(["datasets", "tables"].map((kind) => get(`v1/${kind}`, { limit: NAMED })));
  const [datasets, tables] = pages.map(({ items }) => new Map(items.map((item) => [item.id, fullName(item)])));
  const link = (kind, names, id) =>
    names.has(id) ? h("a.plain", { href: href(`${kind}/${id}`) }, names.get(id)) : h("span.muted", "Not listed");
  return {
    datasets,
    tables,
    filters: [
      datasets.size > 0 && { name: "dataset_id", label: "Dataset", choices: [["", "Any dataset"], ...datasets] },
      { name: "table_id", label: "Table", choices: [["", "Any table"], ...tables] },
    ].filter(Boolean),
    /** What a job or a saved question is asked of. @param {string | null} datasetId @param {string[]} tableIds */
    links(datasetId, [id, ...others]) {
      if (datasetId) return link("datasets", datasets, datasetId);
      return [link("tables", tables, id), others.length > 0 && h("span.muted", `\u00a0+${others.length}`)];
    },
  };
}
