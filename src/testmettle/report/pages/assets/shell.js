// What both pages have: tabs, filters, a view, and a panel for the one thing that is selected.

let selectionKeys = [];

/** Attributes for a link that selects something in the view on screen. */
function selecting(changes) {
  const nothing = Object.fromEntries(selectionKeys.map((key) => [key, null]));
  return { href: addressWith({ ...nothing, ...changes }), "data-selects": JSON.stringify(changes) };
}

function markSelection(within) {
  const address = readAddress();
  for (const link of within.querySelectorAll("[data-selects]")) {
    const isSelected = Object.entries(JSON.parse(link.dataset.selects)).every(([key, value]) => address[key] === value);
    link.setAttribute("aria-current", isSelected);
  }
}

/**
 * `views` are { key: { title, make(address), filters, isTab } }, the first being the default. What `make` gives may have a
 * `draw()`, called once it has a size, and a `select(address)`. `detail(address)` gives the panel's content.
 * A change in the `selection` keys alone keeps the view, and so its scroll position. `local` keys belong to one view.
 */
function runPage({ name, subtitle, views, detail, selection, local = [] }) {
  selectionKeys = selection;
  const without = (keys) => Object.fromEntries(keys.map((key) => [key, null]));
  const [home] = Object.keys(views);
  const tabs = Object.keys(views).filter((key) => views[key].isTab !== false);
  const nav = el("nav", { "aria-label": "Views" }, tabs.map((key) => el("a", views[key].title)));
  const [main, filterSlot] = [el("main"), el("div")];
  const close = () => go(without(selection));
  const content = el(".content");
  const closer = el("button.icon.close", { onclick: close, "aria-label": "Close the details" }, "✕");
  const panel = el("aside", { hidden: "", tabindex: -1, "aria-label": "Details" }, closer, content);
  const heading = el("h1", el("span.brand", "mettle"), el("span.name", name));
  document.querySelector(".waiting").remove();
  document.body.prepend(
    el("header", heading, nav, el("span.subtitle", subtitle), themeButton()),
    filterSlot,
    el(".stage", main, panel),
  );

  let [shownKey, view, opener, latest] = [null, null, null, 0];
  async function render() {
    const [address, hash, turn] = [readAddress(), location.hash, ++latest];
    const current = Object.hasOwn(views, address.view) ? address.view : home;
    const key = addressWith(without(selection));
    document.body.setAttribute("aria-busy", true);
    const [made, details] = await Promise.all([key === shownKey ? view : views[current].make(address), detail(address)]);
    // The address changes before its event comes, and an old search must not overwrite a letter typed since.
    if (turn !== latest || hash !== location.hash) return;

    document.body.dataset.view = current;
    tabs.forEach((tab, at) => {
      nav.children[at].href = addressWith({ ...without([...selection, ...local]), view: tab === home ? null : tab });
      nav.children[at].setAttribute("aria-current", tab === current ? "page" : "false");
    });
    const { filters = null } = views[current];
    if (filterSlot.firstChild !== filters) fill(filterSlot, filters);
    filters?.sync(address);
    const [focused, wasOpen] = [document.activeElement, !panel.hidden];
    const isInPanel = panel.contains(focused);
    panel.hidden = !details;
    fill(content, details);
    if (details && !wasOpen) opener = focused;
    if (made !== view) {
      fill(main, (view = made));
      shownKey = key;
      await view.draw?.();
    }
    await view.select?.(address);
    markSelection(main);
    if (details) panel.scrollTop = 0;
    restoreFocus(focused, isInPanel, Boolean(details) && !wasOpen);
    if (turn === latest) document.body.setAttribute("aria-busy", false);
  }

  /** The keyboard must never be left on something that has gone, or that the panel covers. */
  function restoreFocus(focused, wasInPanel, hasOpened) {
    const isCovered = hasOpened && getComputedStyle(panel).position === "absolute";
    if (!panel.hidden && (wasInPanel || isCovered)) return panel.focus();
    if (wasInPanel && opener?.isConnected) return opener.focus({ preventScroll: true });
    if (focused.isConnected && !wasInPanel) return;
    const twin = [...main.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === focused.dataset.focus);
    (twin ?? main.querySelector("[tabindex]"))?.focus({ preventScroll: true });
  }

  addEventListener("hashchange", render);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !panel.hidden) close();
    if (event.key === "/" && !event.target.matches("input, select") && filterSlot.firstChild) {
      event.preventDefault();
      filterSlot.querySelector("input").focus();
    }
  });
  return render();
}
