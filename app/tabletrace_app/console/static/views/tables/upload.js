// Uploading a file as a table or as a new version, by choosing it or by dropping it.

import { upload } from "../../api/files.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialogs.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox, field } from "../../ui/fields.js";
import { icon } from "../../ui/icons.js";
import { percent } from "../../ui/numbers.js";
import { toast } from "../../ui/toast.js";
import { confirmVersion } from "./changes.js";
import { hintForm, withHintLabels } from "./hints.js";

const FORCE = "send `force=true`";

/**
 * A file that is given is sent at once. If the reader refuses it, the form stays open with the hints.
 * A new version is tried first, and what it would change is shown.
 * @param {{file?: File, replaces?: object, showsHints?: boolean, done?: (table: object) => void}} spec
 */
export function openUpload({ file, replaces, showsHints = false, done }) {
  const chooser = h("input", { type: "file", required: true });
  const { element: hintFields, hints } = hintForm();
  hintFields.open = showsHints;
  const progress = h("div.stack.tight.optional", { role: "status" });
  const force = checkbox("Replace the rows even so");
  force.element.hidden = true;
  const cancelled = new AbortController();
  const onProgress = (share) => {
    const words = share < 1 ? `Sending, ${percent(share)}` : "Reading the file";
    fill(progress, h("progress", { "aria-label": "Upload", value: share < 1 ? share : null }), h("span.hint", words));
  };
  const send = (more, signal) => {
    const [method, path] = replaces ? ["PUT", `v1/tables/${replaces.id}`] : ["POST", "v1/tables"];
    const given = { ...hints(), force: force.box.checked || null, ...more };
    return upload(method, path, chooser.files[0], { hints: given, signal, onProgress });
  };
  const submit = async () => {
    onProgress(0);
    try {
      return await send(replaces && { dry_run: true }, cancelled.signal);
    } catch (error) {
      hintFields.open ||= error.status === 422;
      force.element.hidden &&= !error.message.includes(FORCE);
      error.message = withHintLabels(error.message).replace(FORCE, "tick the box");
      throw error;
    } finally {
      fill(progress);
    }
  };
  const confirm = (preview) => confirmVersion(preview, () => send({}, new AbortController().signal), done);
  const title = replaces ? `New version of ${replaces.name}` : "Upload a table";
  const fields = [field("File", chooser), hintFields, force.element, progress];
  const dialog = openDialog({ title, action: "Upload", submit, done: replaces ? confirm : done }, fields);
  dialog.addEventListener("close", () => cancelled.abort());
  if (file) {
    const given = new DataTransfer();
    given.items.add(file);
    chooser.files = given.files;
    chooser.form.requestSubmit();
  }
}

/** Looks like a target. The page around it takes the drop: see `acceptDrops`. @param {(file: File) => void} onFile */
export function dropZone(onFile) {
  const onchange = () => {
    onFile(chooser.files[0]);
    chooser.value = "";
  };
  const chooser = h("input", { type: "file", hidden: true, onchange });
  return h(
    "div.drop-zone.empty",
    h("span.emblem", icon("upload")),
    h("h2", "Drop a file here"),
    h("p.muted", "CSV, Excel, JSON, Parquet and more. Each sheet of a workbook becomes a table."),
    button("Choose a file", () => chooser.click(), { kind: "primary" }),
    chooser,
  );
}

/** @param {HTMLElement} element @param {(file: File) => void} onFile @returns {HTMLElement} The element. */
export function acceptDrops(element, onFile) {
  element.addEventListener("dragover", (event) =>
    element.classList.toggle("dropping", event.dataTransfer.types.includes("Files")),
  );
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", ({ dataTransfer: { files } }) => {
    element.classList.remove("dropping");
    if (files.length > 1) toast("Drop one file at a time.", "bad");
    else if (files.length) onFile(files[0]);
  });
  return element;
}
