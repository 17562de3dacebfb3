// A skill's branch and status, at a glance.

import { badge } from "../../ui/controls.js";
import { label } from "../../ui/wording.js";

export const OPERATIONS = ["lookup", "comparison", "extremum", "aggregation", "arithmetic"];
export const POLARITIES = ["successful", "failed"];
export const STATUS_TONES = { active: "good", pending: "warn", disabled: "plain", suspended: "bad" };

/** @param {{operation: string, polarity: string, correction?: object}} skill */
export function branchBadges({ operation, polarity, correction }) {
  return [
    badge(label(operation)),
    badge(label(polarity), polarity === "successful" ? "accent" : "warn"),
    correction && badge("Correction"),
  ];
}

/** @param {{status: string}} skill */
export function statusBadge({ status }) {
  return badge(label(status), STATUS_TONES[status]);
}
