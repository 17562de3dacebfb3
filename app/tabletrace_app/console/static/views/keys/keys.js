// The workspace's API keys, and its audit log.

import { everything, post, remove } from "../../api/client.js";
import { session } from "../../api/session.js";
import { refresh } from "../../shell/router.js";
import { code } from "../../ui/code.js";
import { badge, button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { h } from "../../ui/dom.js";
import { field, input, select, textOf } from "../../ui/fields.js";
import { card, page } from "../../ui/layout.js";
import { pagedList } from "../../ui/lists.js";
import { spoken } from "../../ui/plain.js";
import { empty, notice } from "../../ui/states.js";
import { label, moment } from "../../ui/wording.js";

const ROLES = [
  ["reader", "Reader: sees data, questions and answers"],
  ["member", "Member: also uploads, asks and deletes"],
  ["admin", "Admin: also manages models, access and keys"],
];
const isOwn = (key) => key.id === session.identity.key_id;

const KEYS = [
  [
    "Key",
    (key) => [
      h("strong", key.name ?? "Unnamed"),
      " ",
      isOwn(key) && badge("This tab", "accent"),
      h("p.mono.muted", `${key.hint}…`),
    ],
    "main",
  ],
  ["Role", (key) => label(key.role)],
  ["Made", (key) => moment(key.created_at), "figure", "minor"],
  ["Last used", (key) => (key.last_used_at ? moment(key.last_used_at) : "Never"), "figure", "minor"],
  [
    "Actions",
    (key) => (key.revoked_at ? badge("Revoked", "bad") : button("Revoke", () => confirmRevoking(key))),
    "actions",
  ],
];
const DEEDS = {
  create: "Made a",
  edit: "Edited a",
  put: "Changed the",
  delete: "Deleted a",
  replace: "Uploaded a new version of a",
  revoke: "Revoked a",
  roll: "Rolled",
  refresh: "Refreshed a",
  approve: "Approved",
  reject: "Rejected",
  withdraw: "Withdrew",
  restore: "Restored",
  import: "Imported",
  export: "Exported",
  get: "Read the",
};

function auditColumns(keys) {
  const names = new Map(keys.map((key) => [key.id, key.name ?? `${key.hint}…`]));
  const deed = ({ action, request, target, changed }) => {
    const [verb, ...things] = action?.replace(/^try_/, "").split("_") ?? [];
    const words = action ? [DEEDS[verb] ?? label(verb), ...things].join(" ").replace(/ a (?=i)/, " an ") : "Refused";
    return [
      action?.startsWith("try_") ? `Previewed a change to a ${things.at(-1)}` : words,
      names.has(target) && `: ${names.get(target)}`,
      changed?.length > 0 && `: ${changed.map(spoken).join(", ")}`,
      h("p.mono.muted", request),
    ];
  };
  return [
    ["What", deed, "main"],
    ["By", ({ key_id }) => (key_id ? (names.get(key_id) ?? key_id) : h("span.muted", "No key"))],
    ["Outcome", ({ status }) => (status >= 400 ? badge("Refused", "bad") : status && "Done"), "minor"],
    ["When", (entry) => moment(entry.created_at), "figure"],
  ];
}

/** @type {import("../../shell/router.js").View} */
export default async function keys() {
  const columns = auditColumns(await everything("v1/admin/keys"));
  const actions = button("Create a key", openCreation, { icon: "plus", kind: "primary" });
  const noKeys = empty("key", "No keys yet", "Until it has one, the service answers only its own machine.");
  const noEntries = empty("list", "Nothing yet", "Deletions and admins' changes are recorded here.");
  return page(
    { title: "Keys", about: "Who may call this workspace, and with which role.", actions },
    h("section.card", { "aria-label": "Keys" }, pagedList({ path: "v1/admin/keys", columns: KEYS, none: noKeys })),
    card({ title: "Audit log" }, pagedList({ path: "v1/admin/audit", fixed: { limit: 10 }, columns, none: noEntries })),
  );
}

function openCreation() {
  // The first key closes the service, so any but an admin's would lock its maker out of this page.
  const isFirst = !session.identity.key_id;
  const name = input("");
  const role = isFirst ? select(ROLES.slice(-1)) : select(ROLES, "member");
  const submit = () => post("v1/admin/keys", { name: textOf(name), role: role.value });
  const done = ({ key }) => {
    if (isFirst) session.key = key;
    const dialog = openDialog(
      { title: "Your new key" },
      notice("warn", "Copy it now. It is not stored, and is not shown again."),
      code(key, "the key"),
    );
    dialog.addEventListener("close", () => (isFirst ? session.use(key) : refresh()));
  };
  openDialog(
    { title: "Create a key", action: "Create", submit, done },
    isFirst &&
      notice("warn", "From the first key on, every request needs one, for good. This tab will sign in with it."),
    field("Name", name, "Who or what will use it."),
    field("Role", role),
  );
}

function confirmRevoking(key) {
  const submit = () => remove(`v1/admin/keys/${key.id}`);
  const done = () => (isOwn(key) ? session.use(null) : refresh());
  openDialog(
    { title: `Revoke ${key.name ?? `${key.hint}…`}?`, action: "Revoke", danger: true, submit, done },
    h("p", "It is refused from now on. This cannot be undone."),
    isOwn(key) && notice("warn", "This is the key that you are signed in with."),
  );
}
