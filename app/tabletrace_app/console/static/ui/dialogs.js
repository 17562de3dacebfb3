// Modal forms. The browser's own dialog holds the focus, gives it back, and closes on Escape.

import { button, whileBusy } from "./controls.js";
import { fill, h, newId } from "./dom.js";
import { explained } from "./faults.js";
import { notice } from "./states.js";
import { toast } from "./toast.js";

/**
 * Closes once `submit` has succeeded, and shows its error otherwise. Without `action` it can only be closed.
 * @template T
 * @param {object} form
 * @param {string} form.title
 * @param {string} [form.action] The label of the button that sends it.
 * @param {boolean} [form.danger]
 * @param {() => T | Promise<T>} [form.submit]
 * @param {(value: T) => unknown} [form.done]
 * @param {...import("./dom.js").Child} content
 * @returns {HTMLDialogElement}
 */
export function openDialog({ title, action, danger, submit, done }, ...content) {
  const heading = h("h2", { id: newId() }, title);
  const fault = h("div.optional");
  const confirm = action && h("button.button", { class: danger ? "danger" : "primary" }, action);
  const finish = async () => {
    fill(fault);
    const value = await submit();
    dialog.close();
    // The form has gone, and cannot show what fails from here on.
    await (async () => done?.(value))().catch((error) => toast(error.message, "bad"));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const onError = (error) => fill(fault, notice("bad", explained(error, form))).scrollIntoView();
    if (confirm) whileBusy(confirm, finish, onError);
  };
  const buttons = h(
    "div.row.end",
    button(action ? "Cancel" : "Close", () => dialog.close()),
    confirm,
  );
  const form = h("form.stack", { onsubmit }, heading, content, fault, buttons);
  const dialog = h("dialog", { "aria-labelledby": heading.id, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
