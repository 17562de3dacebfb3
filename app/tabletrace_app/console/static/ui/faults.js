// A refusal in the words of the form that caused it. A control's `name` is what the API calls its field.

import { forPeople } from "./plain.js";
import { label } from "./wording.js";

const TYPE_TRIED = /\.(?:constrained-)?(?:bool|int|float|str)$/;

/** @param {Error & {faults?: import("../api/client.js").Fault[]}} error @param {HTMLFormElement} form */
export function explained({ message, faults = [] }, form) {
  const labelOf = (name) => [...form.elements].find((control) => control.name === name)?.labels[0]?.textContent;
  const inWords = (text) =>
    text.replace(/`(\w+)(?:: true)?`/g, (term, name) => (labelOf(name) ? `“${labelOf(name)}”` : term));
  const placeOf = (part, at, path) => {
    if (/^\d+$/.test(part)) return `${path[at - 1] === "steps" ? "step" : "entry"} ${Number(part) + 1}`;
    if (part === "body" || (part === "steps" && at < path.length - 1)) return null;
    return at ? part.replaceAll("_", " ") : (labelOf(part) ?? label(part));
  };
  const whereIs = ({ location }) => location.replace(TYPE_TRIED, "").split(".").map(placeOf).filter(Boolean).join(", ");
  // A value that fits none of several types has a fault for each. Text is tried last, and text is what a form sends.
  const places = new Map(faults.map((fault) => [whereIs(fault), inWords(plainly(fault.message))]));
  const sentences = [...places].map(([place, fault]) => `${place && `${place}: `}${fault}`.replace(/\.?$/, "."));
  return (
    sentences.join(" ") || forPeople(inWords(message.replace(/^\w+(?=: )/, (name) => labelOf(name) ?? label(name))))
  );
}

/** Validation speaks of its own workings. */
function plainly(message) {
  return message
    .replace(/^Field required/, "This is missing")
    .replace(/^Unknown field/, "There is no such part")
    .replace(/^Input tag ('.*?') found using '(\w+)' does not match any of the expected tags:/, "The $2 $1 is none of")
    .replace(/^Unable to extract tag using discriminator '(\w+)'/, "The $1 is missing")
    .replace(/^(?:Input|String|List|Tuple) should/, "It should")
    .replace("a valid dictionary or object to extract fields from", "a JSON object")
    .replace(" after validation", "");
}
