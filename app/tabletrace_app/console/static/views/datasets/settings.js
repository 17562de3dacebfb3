// A dataset's name, tables, calendar and schedule, and its deletion.

import { everything, patch, remove } from "../../api/client.js";
import { go, href, refresh } from "../../shell/router.js";
import { checklist } from "../../ui/checklist.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, select } from "../../ui/fields.js";
import { bullets } from "../../ui/layout.js";
import { notice } from "../../ui/states.js";
import { count } from "../../ui/wording.js";
import { MONTHS } from "../tables/editing.js";
import { fullName } from "../tables/naming.js";
import { confirmChange } from "./changing.js";

const SCHEDULES = [
  ["", "Only when asked"],
  [3600, "Every hour"],
  [6 * 3600, "Every 6 hours"],
  [86_400, "Every day"],
  [7 * 86_400, "Every week"],
];

/** @param {{fiscal_year_start?: number, time_zone?: string}} now */
export function calendarFields({ fiscal_year_start, time_zone }) {
  const month = select([["", "Not set"], ...MONTHS.map((name, at) => [at + 1, name])], fiscal_year_start);
  const zone = select([["", "As stored"], "UTC", ...Intl.supportedValuesOf("timeZone")], time_zone);
  [month.name, zone.name] = ["fiscal_year_start", "time_zone"];
  return {
    element: h("div.options", field("Fiscal year opens in", month), field("Time zone", zone)),
    values: () => ({ fiscal_year_start: Number(month.value) || null, time_zone: zone.value || null }),
  };
}

/** @param {number | null} seconds */
export function scheduleField(seconds) {
  const every = select(SCHEDULES, seconds, { name: "refresh_seconds" });
  return { element: field("Read it again", every), values: () => ({ refresh_seconds: Number(every.value) || null }) };
}

/** @param {object} dataset @param {import("./model.js").Model} model */
export async function openSettings(dataset, model) {
  const name = input(dataset.name, { required: true, maxlength: 200 });
  const own = dataset.tables.map(({ id }) => id);
  const others = dataset.source_id ? null : await everything("v1/tables");
  const tables =
    others &&
    checklist(
      "Tables",
      others.map((table) => [table.id, fullName(table)]),
      own,
    );
  const [calendar, schedule] = [calendarFields(dataset), dataset.source_id && scheduleField(dataset.refresh_seconds)];
  const path = `v1/datasets/${dataset.id}`;
  const submit = () => {
    const isSame = !tables || String(tables.values().toSorted()) === String(own.toSorted());
    return patch(path, { name: name.value, ...schedule?.values(), ...(!isSame && { table_ids: tables.values() }) });
  };
  const done = async () => {
    const changed = Object.entries(calendar.values()).filter(([key, value]) => value !== dataset[key]);
    await refresh();
    if (!changed.length) return;
    // Another calendar moves answers, as another model does.
    const document = { ...(!model.isDraft && model.document), ...Object.fromEntries(changed) };
    const apply = () => patch(path, Object.fromEntries(changed));
    await confirmChange(dataset, document, { title: "Change the calendar?", apply });
  };
  const fields = [field("Name", name), tables?.element, calendar.element, schedule?.element];
  openDialog({ title: "Settings", action: "Save", submit, done }, fields);
}

/** @param {object} dataset */
export async function confirmDeletion({ id, name, source_id }) {
  const [saved, confirmed] = await Promise.all([
    everything("v1/saved-questions", { dataset_id: id }),
    everything(`v1/datasets/${id}/confirmed-answers`),
  ]);
  const effects = [
    ...saved.map((each) => [h("a", { href: href(`saved/${each.id}`) }, each.name), " will stop until it is moved."]),
    ...(confirmed.length ? [`${count(confirmed.length, "confirmed answer")} will no longer be tested.`] : []),
  ];
  const submit = () => remove(`v1/datasets/${id}`, { force: true });
  openDialog(
    { title: `Delete ${name}?`, action: "Delete", danger: true, submit, done: () => go("datasets") },
    h("p", "Its model and its access rules go, and its tokens stop working. This cannot be undone."),
    h("p", `Its tables and past answers stay${source_id ? ", and the tables are still read from their source" : ""}.`),
    effects.length > 0 && notice("warn", bullets(effects)),
  );
}
