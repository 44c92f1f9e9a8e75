// Light or dark: as the system has it, until the reader chooses.

import { el } from "./dom.js";

export function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const announce = () => dispatchEvent(new Event("themechange"));
  const toggle = () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
    root.dataset.theme = isDark ? "light" : "dark";
    withStorage((storage) => storage.setItem("mettle-theme", root.dataset.theme));
    announce();
  };
  const chosen = withStorage((storage) => storage.getItem("mettle-theme"));
  if (chosen) root.dataset.theme = chosen;
  system.addEventListener("change", announce);
  const label = "Switch between light and dark";
  return el("button.icon", { onclick: toggle, title: label, "aria-label": label }, "◐");
}

/** A sandboxed frame, as some CI systems use, has no storage. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The theme's colours by name, for a canvas. */
export function themeColours(...names) {
  const probes = names.map((name) => el("span", { style: { color: `var(--${name})` } }));
  document.body.append(...probes);
  const colours = Object.fromEntries(names.map((name, at) => [name, getComputedStyle(probes[at]).color]));
  for (const probe of probes) probe.remove();
  return colours;
}
