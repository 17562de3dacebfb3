// Asks for a key, and says where one comes from.

import { session } from "../api/session.js";
import { code } from "../ui/code.js";
import { segments } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { notice } from "../ui/states.js";
import { brand } from "./frame.js";

// The command writes to the database that its own settings name, so it must be given those of the service.
const SETUPS = [
  {
    value: "make",
    label: "make run",
    where: "Run this in the same folder:",
    command: 'TABLETRACE_DATA_DIR="${TABLETRACE_DATA_DIR:-.data}" .venv/bin/tabletrace keys create --workspace default',
  },
  {
    value: "compose",
    label: "Compose",
    where: "Run this beside docker-compose.yml:",
    command: "docker compose run --rm gateway keys create --workspace main",
  },
  {
    value: "serve",
    label: "tabletrace serve",
    where: "Run this with the same TABLETRACE_DATA_DIR and TABLETRACE_DATABASE_URL as the service, if it has them:",
    command: "tabletrace keys create --workspace default",
  },
];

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
    keyCommand(),
  );
}

function keyCommand() {
  const holder = h("div.stack.tight");
  const show = (value) => {
    const { where, command } = SETUPS.find((setup) => setup.value === value);
    fill(holder, h("p.hint", where), code(`${command} --role admin`, "the command"));
  };
  show(SETUPS[0].value);
  return h(
    "div.stack.tight",
    h("p.muted", "No key? Ask an admin of your workspace, or make one. How was the service started?"),
    segments("Started with", SETUPS, SETUPS[0].value, show),
    holder,
  );
}
