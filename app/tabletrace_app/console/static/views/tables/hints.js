// What a user can tell the reader about a file.

import { h } from "../../ui/dom.js";
import { field, input, select, textOf } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";

const HINTS = {
  name: { label: "Name", placeholder: "The file's" },
  sheet: { label: "Sheet", placeholder: "All" },
  header_row: { label: "Header row", placeholder: "0 for none", type: "number", min: 0 },
  delimiter: {
    label: "Delimiter",
    choices: { comma: "Comma", semicolon: "Semicolon", tab: "Tab", pipe: "Pipe", space: "Space" },
  },
  encoding: { label: "Encoding", placeholder: "Such as cp1252" },
  locale: { label: "Locale", placeholder: "Such as de" },
  day_first: { label: "Dates", choices: { true: "Day first", false: "Month first" } },
  transpose: { label: "Headers", choices: { true: "Down the first column", false: "Along a row" } },
  flatten: { label: "Layout", choices: { true: "A report with groups", false: "Plain rows" } },
};
const MENTION = new RegExp(`(?<=the hint )(${Object.keys(HINTS).join("|")})\\b(?:=([\\w-]+))?`, "gi");

/** @returns {{element: HTMLDetailsElement, hints: () => Record<string, string | null>}} */
export function hintForm() {
  const controls = Object.entries(HINTS).map(([name, { label, choices, ...attributes }]) =>
    choices ? select([["", "Detect"], ...Object.entries(choices)], "", { name }) : input("", { name, ...attributes }),
  );
  const fields = controls.map((control) => field(HINTS[control.name].label, control));
  return {
    element: h("details", h("summary", icon("forward"), "Hints for the reader"), h("div.options", fields)),
    hints: () => Object.fromEntries(controls.map((control) => [control.name, textOf(control)])),
  };
}

/** A message of the reader's, with each hint named as the form names it. @param {string} message */
export function withHintLabels(message) {
  return message.replace(MENTION, (_, name, value) => {
    const { label, choices } = HINTS[name.toLowerCase()];
    return value ? `“${label}: ${choices?.[value] ?? value}”` : `“${label}”`;
  });
}
