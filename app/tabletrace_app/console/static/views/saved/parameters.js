// The fields for a saved question's parameters.

import { field, input, linesOf, select, textarea, textOf } from "../../ui/fields.js";
import { exact } from "../../ui/numbers.js";
import { capital, spoken } from "../../ui/plain.js";

/**
 * Values are sent as text, so that no digit is lost, and only where they were given, so that relative dates still move.
 * @param {object[]} parameters
 * @returns {{fields: HTMLElement[], values: () => Record<string, string | string[]>}}
 */
export function parameterFields(parameters) {
  const controls = parameters.map(controlFor);
  for (const [place, { name }] of parameters.entries()) controls[place].name = name;
  const given = ({ name, many }, place) => {
    const lines = many ? linesOf(controls[place]) : [textOf(controls[place])];
    return lines[0] ? [[name, many ? lines : lines[0]]] : [];
  };
  return {
    fields: parameters.map((parameter, place) =>
      field(capital(spoken(parameter.name)), controls[place], hintFor(parameter)),
    ),
    values: () => Object.fromEntries(parameters.flatMap(given)),
  };
}

function controlFor({ type, many }) {
  if (many) return textarea("");
  if (type === "boolean")
    return select([
      ["", "As saved"],
      ["true", "Yes"],
      ["false", "No"],
    ]);
  return input("", { type: type === "date" || type === "month" ? type : "text" });
}

function hintFor({ many, relative, default: saved }) {
  const value = [saved].flat().map(exact).join(", ");
  const hint = relative ? `Saved as “${relative}”, which today is ${value}.` : `Saved as ${value}.`;
  return many ? `${hint} One on each line.` : hint;
}
