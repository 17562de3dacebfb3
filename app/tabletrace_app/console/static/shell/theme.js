// The switch between the system's theme, light and dark.

import { segments } from "../ui/controls.js";

const THEMES = [
  { value: "system", label: "System theme", icon: "monitor" },
  { value: "light", label: "Light theme", icon: "sun" },
  { value: "dark", label: "Dark theme", icon: "moon" },
];

export function themeSwitch() {
  const root = document.documentElement;
  return segments("Theme", THEMES, root.dataset.theme, (theme) => {
    root.dataset.theme = theme;
    localStorage.setItem("tabletrace.theme", theme);
  });
}
