// @ts-check
// What both pages have: tabs, filters, a view, and a panel for the one thing that is selected.

import { addressWith, changing, readAddress, selectionKeys, updateLinks, without } from "./address.js";
import { el, fill } from "./dom.js";
import { Panel } from "./panel.js";
import { themeButton } from "./theme.js";

/** @import { Address } from "./address.js" */

/**
 * `draw` is called once the view has a size, and `select` after each change of the address.
 * @typedef {HTMLElement & { draw?: () => unknown, select?: (address: Address) => unknown }} View
 */

/**
 * @typedef {object} Tab
 * @property {string} title Without one, the view has no tab.
 * @property {(address: Address) => View | Promise<View>} make
 * @property {(HTMLElement & { sync: (address: Address) => void }) | null} [filters]
 */

/**
 * @typedef {object} Page
 * @property {string} name
 * @property {unknown} subtitle
 * @property {unknown} [notices] What holds for every view.
 * @property {Record<string, Tab>} views The first is the default.
 * @property {(address: Address) => Promise<unknown>} [load] Fetches what the filters need, before anything is drawn.
 * @property {(address: Address) => Promise<unknown>} detail Gives the panel's content.
 * @property {string[]} selection A change in these keys alone keeps the view, and so its scroll position.
 */

/** @param {Page} page */
export function runPage({ name, subtitle, notices, views, load, detail, selection }) {
  selectionKeys.push(...selection);
  const [home] = Object.keys(views);
  const tabs = Object.keys(views).filter((key) => views[key].title);
  const tabLink = (/** @type {string} */ tab) =>
    el("a", changing({ ...without([...selection, "sort"]), view: tab === home ? null : tab }), views[tab].title);
  const nav = el("nav", { "aria-label": "Views" }, tabs.map(tabLink));
  const filterSlot = el("div");
  const main = el("main");
  const panel = new Panel(main);
  const heading = el("h1", el("span.brand", "mettle"), el("span.name", name));
  document.querySelector(".waiting")?.remove();
  document.body.prepend(
    el("header", heading, nav, el("span.subtitle", subtitle), themeButton()),
    el(".notices", notices),
    filterSlot,
    el(".stage", main, panel.element),
  );

  /** @type {{ key: string, view: View } | null} */
  let shown = null;
  let latestTurn = 0;

  async function render() {
    const [address, hash, turn] = [readAddress(), location.hash, ++latestTurn];
    const current = address.view && Object.hasOwn(views, address.view) ? address.view : home;
    const key = addressWith(without(selection));
    document.body.setAttribute("aria-busy", "true");
    await load?.(address);
    const [view, details] = await Promise.all([key === shown?.key ? shown.view : views[current].make(address), detail(address)]);
    // The address changes before its event comes, and an old search must not overwrite a letter typed since.
    if (turn !== latestTurn || hash !== location.hash) return;

    document.body.dataset.view = current;
    tabs.forEach((tab, at) => nav.children[at].setAttribute("aria-current", tab === current ? "page" : "false"));
    const { filters = null } = views[current];
    if (filterSlot.firstChild !== filters) fill(filterSlot, filters);
    filters?.sync(address);
    const placeFocus = panel.show(details, address);
    if (view !== shown?.view) {
      shown = { key, view };
      fill(main, view);
      await view.draw?.();
    }
    await view.select?.(address);
    updateLinks(nav);
    updateLinks(main);
    placeFocus();
    if (turn === latestTurn) document.body.setAttribute("aria-busy", "false");
  }

  addEventListener("hashchange", render);
  addEventListener("keydown", (event) => {
    const search = filterSlot.querySelector("input");
    if (event.key !== "/" || !search || document.activeElement?.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });
  return render();
}
