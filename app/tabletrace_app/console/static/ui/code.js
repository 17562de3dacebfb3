// Text to be copied.

import { iconButton } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { textarea } from "./fields.js";
import { toast } from "./toast.js";

const DEEPEST_INDENT = 12;

/** @param {string} text @param {string} what As in "Copied the SQL". */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    // A page that comes over plain HTTP from another machine has no clipboard.
    const box = textarea(text, { readonly: true, rows: 8, class: "mono", "aria-label": what });
    openDialog({ title: `Copy ${what}` }, box);
    box.select();
  }
}

/** @param {string} text @param {string} [what] Gives it a button to copy it. */
export function code(text, what) {
  return h("div.code", h("pre", text), what && copier(text, what));
}

/** Indented code, in which a line that is too long goes on under its own start. @type {typeof code} */
export function listing(text, what) {
  const line = (words) => {
    const hang = Math.min(words.search(/[^ ]|$/), DEEPEST_INDENT) + 2;
    return h("span", { style: { paddingLeft: `${hang}ch`, textIndent: `-${hang}ch` } }, words);
  };
  return h("div.code.listing", copier(text, what), h("pre", text.split(/(?<=\n)/).map(line)));
}

function copier(text, what) {
  return iconButton(`Copy ${what}`, "copy", () => copy(text, what));
}
