// What the SkillBank's two pages have in common.

import { download } from "../../api/files.js";
import { href } from "../../shell/router.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { page, tabs } from "../../ui/layout.js";
import { clipped } from "../../ui/wording.js";

/** @param {"Skills" | "Retrieval search"} tab @param {...import("../../ui/dom.js").Child} content */
export function bankPage(tab, ...content) {
  const actions = button("Export", () => download("v1/admin/skills/export", {}, "skills.json"), { icon: "download" });
  return page(
    { title: "SkillBank", about: "What this workspace has learned from its answers and its feedback.", actions },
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
