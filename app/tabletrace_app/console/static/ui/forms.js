// A form on a page.

import { whileBusy } from "./controls.js";
import { fill, h } from "./dom.js";
import { explained } from "./faults.js";
import { notice } from "./states.js";

/**
 * Shows why `submit` failed, above its button.
 * @param {{action: string, submit: () => unknown, beside?: import("./dom.js").Child}} spec
 * @param {...import("./dom.js").Child} content
 */
export function form({ action, submit, beside }, ...content) {
  const send = h("button.button.primary", action);
  const fault = h("div.optional");
  const onsubmit = (event) => {
    event.preventDefault();
    fill(fault);
    whileBusy(send, submit, (error) => fill(fault, notice("bad", explained(error, element))));
  };
  const element = h("form.stack", { onsubmit }, content, fault, h("div.row", send, beside));
  return element;
}
