// @ts-check
// The panel for the one thing that is selected, and where the keyboard goes as it opens and closes.

import { go, selectionKeys, without } from "./address.js";
import { el, fill } from "./dom.js";

/** @import { Address } from "./address.js" */

export class Panel {
  /** Where the keyboard was when it last selected something. @type {HTMLElement | null} */
  #opener = null;
  #selection = "";
  #isByKeyboard = false;
  /** @type {HTMLElement} */
  #content = el(".content");

  /** @param {HTMLElement} main */
  constructor(main) {
    const close = () => go(without(selectionKeys));
    const closer = el("button.icon.close", { onclick: close, "aria-label": "Close the details" }, "✕");
    this.main = main;
    /** @type {HTMLElement} */
    this.element = el("aside", { hidden: "", tabindex: -1, "aria-label": "Details" }, closer, this.#content);
    addEventListener("pointerdown", () => (this.#isByKeyboard = false));
    addEventListener("keydown", ({ key }) => {
      this.#isByKeyboard = true;
      if (key === "Escape" && !this.element.hidden) close();
    });
  }

  /**
   * Shows the details, or closes without any. Gives a function that places the focus, for once the view is drawn.
   * @param {unknown} details
   * @param {Address} address
   */
  show(details, address) {
    const focused = /** @type {HTMLElement} */ (document.activeElement ?? document.body);
    const wasInside = this.element.contains(focused);
    const selection = JSON.stringify(selectionKeys.map((key) => address[key]));
    const isNew = Boolean(details) && selection !== this.#selection;
    this.#selection = selection;
    this.element.hidden = !details;
    fill(this.#content, details);
    if (isNew) this.element.scrollTop = 0;
    if (isNew && !wasInside) this.#opener = focused;
    return () => {
      if (details && (wasInside || (isNew && this.#takesFocusFrom(focused)))) this.element.focus();
      else if (wasInside) this.#returnFocus(this.#opener);
      else if (!focused.isConnected) this.#returnFocus(focused);
    };
  }

  /** A button that steps through things keeps the focus, unless the panel covers it. @param {HTMLElement} focused */
  #takesFocusFrom(focused) {
    const coversView = getComputedStyle(this.element).position === "absolute";
    return coversView || (this.#isByKeyboard && !focused.closest(".steps"));
  }

  /** The keyboard is never left on something that has gone: it goes to its like in the new view. @param {HTMLElement | null} former */
  #returnFocus(former) {
    const find = (/** @type {string} */ selector) => /** @type {HTMLElement | null} */ (this.main.querySelector(selector));
    const name = former?.dataset.focus;
    const stillThere = former?.isConnected && former !== document.body ? former : null;
    const target = stillThere ?? (name ? find(`[data-focus="${CSS.escape(name)}"]`) : null) ?? find("[tabindex]");
    target?.focus({ preventScroll: true });
  }
}
