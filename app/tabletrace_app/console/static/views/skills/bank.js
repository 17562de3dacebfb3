// What the SkillBank's two pages have in common.

import { download, fileName } from "../../api/files.js";
import { session } from "../../api/session.js";
import { href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page, tabs } from "../../ui/layout.js";
import { clipped } from "../../ui/wording.js";

const ABOUT =
  "Lessons that help to answer later questions. A correction comes from your feedback on an answer. " +
  "A general skill is advice for a language model, and is used only if one is connected.";

/** @param {"Skills" | "Retrieval search"} tab @param {...import("../../ui/dom.js").Child} content */
export function bankPage(tab, ...content) {
  const save = () => download("v1/admin/skills/export", {}, fileName(`${session.identity.workspace} skills`, "json"));
  const actions = button("Export", save, { icon: "download" });
  return page(
    { title: "SkillBank", about: ABOUT, actions },
    tabs(
      [
        ["Skills", href("skills")],
        ["Retrieval search", href("skills/search")],
      ],
      tab,
    ),
    content,
  );
}

/** @param {object} skill */
export function skillLink({ id, trigger, rule }) {
  return [
    h("a", { href: href(`skills/${id}`) }, clipped(trigger || rule, 160)),
    trigger && h("p.muted", clipped(rule, 200)),
  ];
}
