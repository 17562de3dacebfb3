// Asks for a key, and says where one comes from.

import { session } from "../api/session.js";
import { code } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { notice } from "../ui/states.js";
import { brand } from "./frame.js";

/** @param {Error | null} error Why the last key was refused. */
export function signIn(error) {
  document.title = "Sign in · Tabletrace";
  // A header can hold only these characters.
  const key = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
    placeholder: "tt_…",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    session.use(key.value.trim());
  };
  return h(
    "main.gate",
    brand(),
    h(
      "form.card.padded.stack",
      { onsubmit },
      h("h1", "Sign in"),
      error && notice("bad", error.message),
      field("API key", key, "It is kept in this tab only, until you close it."),
      h("button.button.primary", "Sign in"),
    ),
    h(
      "div.stack.tight",
      h("p.muted", "No key? Ask an admin of your workspace, or run this where the service runs, with its settings:"),
      code("tabletrace keys create --workspace default --role admin", "the command"),
    ),
  );
}
