// A list of any length, of which only the rows on screen exist.

import { updateLinks } from "./address.js";
import { el } from "./dom.js";

const SPARE_ROWS = 4;

/**
 * `row(index)` makes a row, once `load(first, last)` has fetched what it needs. `head` stays at the top.
 * Arrow keys, Page Up and Down, Home and End move between the rows.
 */
export function virtualList({ count, height, row, load, head, label, kind = "" }) {
  const body = el(".rows", { role: "list", style: { height: `${count * height}px`, "--row": `${height}px` } });
  const list = el(`.list${kind}`, { tabindex: 0, role: "group", "aria-label": label, onkeydown: move }, head, body);
  const drawn = new Map();
  const range = () => [
    Math.max(0, Math.floor(list.scrollTop / height) - SPARE_ROWS),
    Math.min(count, Math.ceil((list.scrollTop + list.clientHeight) / height) + SPARE_ROWS),
  ];

  async function draw() {
    const [first, last] = range();
    await load?.(first, last);
    if (String(range()) !== String([first, last])) return draw();
    for (const [index, node] of drawn) {
      if (index >= first && index < last) continue;
      if (node.contains(document.activeElement)) list.focus({ preventScroll: true });
      node.remove();
      drawn.delete(index);
    }
    // From the bottom up, so that each row goes in before the next one, and Tab follows what the eye sees.
    for (let index = last - 1; index >= first; index--) {
      if (drawn.has(index)) continue;
      const place = { role: "listitem", "aria-posinset": index + 1, "aria-setsize": count };
      drawn.set(index, el(".slot", { ...place, style: { top: `${index * height}px` } }, row(index)));
      body.insertBefore(drawn.get(index), drawn.get(index + 1) ?? null);
    }
    updateLinks(body);
  }

  function reveal(index, { centre = false } = {}) {
    const room = list.clientHeight - (head?.offsetHeight ?? 0);
    const top = index * height;
    if (centre) list.scrollTop = top - room / 3;
    else list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + height - room));
    return draw();
  }

  async function focusRow(index) {
    await reveal(index);
    const slot = drawn.get(index);
    const target = slot?.querySelector("a, button") ?? (slot && Object.assign(slot, { tabIndex: -1 }));
    target?.focus({ preventScroll: true });
  }

  function move(event) {
    const page = Math.max(1, Math.floor(list.clientHeight / height) - 2);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: count, Home: -count }[event.key];
    if (!step || !count) return;
    event.preventDefault();
    const position = event.target.closest(".slot")?.getAttribute("aria-posinset");
    const from = position ? position - 1 : Math.ceil(list.scrollTop / height) - 1;
    focusRow(Math.max(0, Math.min(count - 1, from + step)));
  }

  /** For when the rows themselves have changed. */
  function reset(newCount) {
    count = newCount;
    body.style.height = `${count * height}px`;
    drawn.clear();
    body.replaceChildren();
    return draw();
  }

  list.addEventListener("scroll", draw, { passive: true });
  new ResizeObserver(() => list.isConnected && draw()).observe(list);
  return Object.assign(list, { draw, reveal, focusRow, reset });
}
