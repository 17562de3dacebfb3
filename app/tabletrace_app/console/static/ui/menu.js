// A button that opens a list of actions.

import { whileBusy } from "./controls.js";
import { h, newId } from "./dom.js";
import { icon } from "./icons.js";

const MARGIN = 8;

/**
 * @param {string} label
 * @param {import("./icons.js").IconName} symbol
 * @param {([label: string, action: () => unknown] | false | null)[]} entries
 */
export function menu(label, symbol, entries) {
  const items = entries.filter(Boolean).map(([text, action]) => {
    const onclick = () => {
      list.hidePopover();
      whileBusy(opener, action);
    };
    return h("button", { type: "button", role: "menuitem", onclick }, text);
  });
  items[0].autofocus = true;
  const list = h("div.menu", { id: newId(), popover: "auto", role: "menu", onbeforetoggle: place, onkeydown }, items);
  const attributes = { type: "button", popovertarget: list.id, "aria-haspopup": "menu" };
  const opener = h("button.button", attributes, icon(symbol), label, icon("down"));

  function place() {
    const { left, top, bottom } = opener.getBoundingClientRect();
    const width = parseFloat(getComputedStyle(list).width);
    const opensUp = innerHeight - bottom < 40 * items.length;
    list.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - MARGIN)) + scrollX}px`;
    list.style.top = `${(opensUp ? top - 4 : bottom + 4) + scrollY}px`;
    list.style.translate = opensUp ? "0 -100%" : "";
  }

  function onkeydown(event) {
    if (event.key === "Tab") list.hidePopover();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
  }

  return h("span", opener, list);
}
