// What surrounds every view: the navigation, the caller and the theme.

import { can, session } from "../api/session.js";
import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { href } from "./router.js";
import { themeSwitch } from "./theme.js";

export function brand() {
  return h("a.brand", { href: "#/" }, h("img", { src: "console/icon.svg", alt: "" }), "Tabletrace");
}

/** @returns {{element: HTMLElement, main: HTMLElement, markPlace: (path: string) => void}} */
export function frame() {
  const links = new Map();
  const link = (path, label, symbol) => links.set(path, h("a", { href: href(path) }, icon(symbol), label)).get(path);
  const main = h("main", { tabindex: -1 });
  const opener = iconButton("Menu", "menu", () => setOpen(!sidebar.classList.contains("open")));
  const sidebar = h(
    "header.sidebar",
    { onclick: (event) => event.target.closest("a") && setOpen(false) },
    h("div.sidebar-top", brand(), opener),
    h(
      "nav",
      { "aria-label": "Main" },
      can("member") && link("ask", "Ask", "ask"),
      link("jobs", "History", "list"),
      link("saved", "Saved questions", "bookmark"),
      link("datasets", "Datasets", "dataset"),
      link("tables", "Tables", "table"),
      can("admin") && [
        h("p.eyebrow", "Admin"),
        link("review", "Review", "flag"),
        link("sources", "Sources", "plug"),
        link("skills", "SkillBank", "layers"),
        link("critiques", "Critique tree", "tree"),
        link("keys", "Keys", "key"),
        link("queue", "Queue", "pulse"),
      ],
      h("p.eyebrow", "Developers"),
      h("a", { href: "docs", target: "_blank" }, icon("code"), "API reference"),
    ),
    h("div.sidebar-foot", caller(), themeSwitch()),
  );

  function setOpen(isOpen) {
    sidebar.classList.toggle("open", isOpen);
    opener.setAttribute("aria-expanded", isOpen);
  }

  function markPlace(path) {
    for (const [name, each] of links) each.ariaCurrent = name === path.split("/")[0] ? "page" : null;
  }

  setOpen(false);
  const skip = h("button.button.skip", { onclick: () => main.focus() }, "Skip to the content");
  return { element: h("div.frame", skip, sidebar, main), main, markPlace };
}

function caller() {
  const { workspace, role, key_id } = session.identity;
  return h(
    "div.caller",
    h("div", h("strong", workspace), h("span.muted", key_id ? `Signed in as ${role}` : "This machine, no key")),
    key_id && iconButton("Sign out", "leave", () => session.use(null)),
  );
}
