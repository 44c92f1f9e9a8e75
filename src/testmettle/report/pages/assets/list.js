// A list of any length, of which only the rows on screen exist.

const SPARE_ROWS = 4;

/**
 * `row(index)` makes a row, once `load(first, last)` has fetched what it needs. `head` stays at the top.
 * Arrow keys, Page Up and Down, Home and End move between the rows.
 */
function virtualList({ count, height, row, load, head, label, kind = "" }) {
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
    markSelection(body);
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

/** A list with headings. Columns are { title, cell(item), width, key(item) to sort by, ascending, wide, numeric }. */
function virtualTable({ items, columns, address, sortedBy, label, link, height = 30, load }) {
  const chosen = address.sort ?? sortedBy ?? "";
  const name = (column) => column.title.toLowerCase().replaceAll(" ", "-");
  const sorting = columns.find((column) => column.key && name(column) === chosen.replace(/^-/, ""));
  const ascending = Boolean(sorting?.ascending) !== chosen.startsWith("-");
  const sorted = sorting ? sortBy(items, sorting.key, ascending) : items;
  const classes = (column) => `span.cell${column.numeric ? ".numeric" : ""}${column.wide ? ".wide" : ""}`;
  const heading = (column) => {
    if (!column.key) return el(classes(column), column.title);
    const sort = chosen === name(column) ? `-${name(column)}` : name(column);
    const arrow = column === sorting && (ascending ? " ↑" : " ↓");
    const attributes = { href: addressWith({ sort }), "data-focus": `sort ${name(column)}`, title: column.hint };
    return el(classes(column), el("a", attributes, column.title, arrow));
  };
  const row = (index) =>
    el("a.row", link(sorted[index]), columns.map((column) => el(classes(column), column.cell(sorted[index]))));
  const table = virtualList({
    count: sorted.length,
    height,
    row,
    label,
    head: el(".row.head", columns.map(heading)),
    load: load && ((first, last) => load(sorted.slice(first, last))),
    kind: ".table",
  });
  const widths = (shown) => shown.map((column) => column.width).join(" ");
  table.style.setProperty("--columns", widths(columns));
  table.style.setProperty("--narrow-columns", widths(columns.filter((column) => !column.wide)));
  return table;
}

/** Stable. An item whose key is null goes last either way. */
function sortBy(items, key, ascending) {
  const keys = items.map(key);
  const sign = ascending ? 1 : -1;
  const known = [...keys.keys()].filter((at) => keys[at] !== null);
  known.sort((one, other) => (keys[one] < keys[other] ? -sign : keys[one] > keys[other] ? sign : 0));
  return known.map((at) => items[at]).concat(items.filter((_, at) => keys[at] === null));
}
