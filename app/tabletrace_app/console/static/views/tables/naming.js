// How a table is named in lists and filters.

import { get } from "../../api/client.js";
import { href } from "../../shell/router.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/wording.js";

const NAMED = 200;

/** @param {object} table */
export function sizeOf(table) {
  return `${count(table.row_count, "row")} · ${count(table.columns.length, "column")}`;
}

/** The newest tables' names by id, and a filter that offers them. */
export async function tableNames() {
  const { items } = await get("v1/tables", { limit: NAMED });
  const names = new Map(items.map(({ id, name }) => [id, name]));
  return {
    filter: { name: "table_id", label: "Table", choices: [["", "Any table"], ...names] },
    /** @param {string[]} ids A job's or a saved question's. */
    links([id, ...others]) {
      const first = names.has(id)
        ? h("a.plain", { href: href(`tables/${id}`) }, names.get(id))
        : h("span.muted", "Not listed");
      return [first, others.length > 0 && h("span.muted", `\u00a0+${others.length}`)];
    },
  };
}
