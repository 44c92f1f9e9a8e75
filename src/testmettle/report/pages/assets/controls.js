// Filters. Each writes one key of the address, and its `sync` shows what the address says.

import { addressWith, go, readAddress } from "./address.js";
import { badge, el } from "./dom.js";
import { figure } from "./words.js";

export function searchControl(key, label, placeholder = label) {
  const input = el("input", {
    type: "search",
    name: key,
    placeholder,
    "aria-label": label,
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    oninput: () => go({ [key]: input.value }, { replace: true }),
  });
  return Object.assign(input, { key, sync: (address) => (input.value = address[key] ?? "") });
}

/** Left out when there is nothing to choose between. */
export function selectControl(key, label, values, { fewest = 2, any = "all" } = {}) {
  if (values.length < fewest) return null;
  const option = (value) => el("option", { value }, value);
  const select = el(
    "select",
    { name: key, "aria-label": label, onchange: () => go({ [key]: select.value }) },
    el("option", { value: "" }, any),
    values.map(option),
  );
  const sync = ({ [key]: value = "" }) => {
    // An address made for another page may name what this one lacks. Showing it explains why nothing matches.
    if (![...select.options].some((known) => known.value === value)) select.append(option(value));
    select.value = value;
    select.classList.toggle("chosen", Boolean(value));
  };
  return Object.assign(el("label.select", el("span", label), select), { key, sync });
}

/** Buttons of which any number can be pressed. `countsFor(address)` gives the figure on each. */
export function chipsControl(key, label, states, countsFor) {
  const chosenIn = (address) => new Set(address[key]?.split(",").filter(Boolean));
  const chips = Object.entries(states).map(([value, state]) => {
    const toggle = () => {
      const chosen = chosenIn(readAddress());
      if (!chosen.delete(value)) chosen.add(value);
      go({ [key]: [...chosen].join(",") });
    };
    return el("button.chip", { value, onclick: toggle }, badge(state), el("span.count"));
  });
  const sync = (address) => {
    const [chosen, counts] = [chosenIn(address), countsFor(address)];
    for (const chip of chips) {
      chip.setAttribute("aria-pressed", chosen.has(chip.value));
      chip.lastChild.textContent = figure(counts[chip.value] ?? 0);
    }
  };
  return Object.assign(el(".chips", { role: "group", "aria-label": label }, chips), { key, sync });
}

/** On a phone all but the first control fold away behind a button. */
export function filterBar(...given) {
  const controls = given.flat().filter(Boolean);
  const clear = el("a.clear", "Clear");
  const unfold = () => more.setAttribute("aria-expanded", bar.classList.toggle("unfolded"));
  const more = el("button.more", { onclick: unfold, "aria-expanded": "false" });
  const [first, ...rest] = controls;
  const bar = el(".filters", { role: "search" }, first, rest.length > 0 && more, el(".folded", rest, clear));
  const sync = (address) => {
    for (const control of controls) control.sync(address);
    const inUse = controls.filter((control) => address[control.key]);
    clear.hidden = !inUse.length;
    clear.href = addressWith(Object.fromEntries(inUse.map((control) => [control.key, null])));
    more.textContent = inUse.length ? `Filters (${inUse.length})` : "Filters";
  };
  return Object.assign(bar, { sync });
}
