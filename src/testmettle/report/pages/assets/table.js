// @ts-check
// A list with headings, by which it can be sorted.

import { changing } from "./address.js";
import { el } from "./dom.js";
import { virtualList } from "./list.js";

/** @import { Address } from "./address.js" */
/** @typedef {string | number | null} Key */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {(item: Item) => unknown} cell
 * @property {(item: Item) => Key} [key] What to sort by.
 * @property {string} [hint]
 * @property {boolean} [ascending]
 * @property {boolean} [numeric]
 * @property {boolean} [wide] Left out on a narrow screen.
 * @property {boolean} [widest] Left out unless the view is as wide as a desktop's.
 */

/**
 * @template Item
 * @param {object} table
 * @param {Item[]} table.items
 * @param {(Column<Item> | false)[]} table.columns
 * @param {Address} table.address
 * @param {string} table.label
 * @param {(item: Item) => object} table.link Gives the attributes of a row's link.
 * @param {string} [table.sortedBy]
 * @param {number} [table.height]
 * @param {(items: Item[]) => Promise<unknown>} [table.load] Fetches what these rows need.
 */
export function virtualTable({ items, columns: offered, address, sortedBy = "", label, link, height = 30, load }) {
  const columns = offered.filter((column) => column !== false);
  const chosen = address.sort ?? sortedBy;
  const sorting = columns.find((column) => column.key && nameOf(column) === chosen.replace(/^-/, ""));
  const ascending = Boolean(sorting?.ascending) !== chosen.startsWith("-");
  const sorted = sorting?.key ? sortBy(items, sorting.key, ascending) : items;

  const heading = (/** @type {Column<Item>} */ column) => {
    if (!column.key) return cell(column, column.title);
    const name = nameOf(column);
    const arrow = column === sorting && (ascending ? " ↑" : " ↓");
    const attributes = { ...changing({ sort: chosen === name ? `-${name}` : name }), "data-focus": `sort ${name}`, title: column.hint };
    return cell(column, el("a", attributes, column.title, arrow));
  };
  const table = virtualList({
    count: sorted.length,
    height,
    label,
    kind: ".table",
    head: el(".row.head", columns.map(heading)),
    row: (/** @type {number} */ at) => el("a.row", link(sorted[at]), columns.map((column) => cell(column, column.cell(sorted[at])))),
    load: (/** @type {number} */ first, /** @type {number} */ last) => load?.(sorted.slice(first, last)),
  });
  table.style.setProperty("--columns", widths(columns));
  const medium = columns.filter((column) => !column.widest);
  table.style.setProperty("--medium-columns", widths(medium));
  table.style.setProperty("--narrow-columns", widths(medium.filter((column) => !column.wide)));
  return table;
}

/** @param {{ title: string }} column */
function nameOf({ title }) {
  return title.toLowerCase().replaceAll(" ", "-");
}

/** @param {{ numeric?: boolean, wide?: boolean, widest?: boolean }} column @param {unknown} content */
function cell({ numeric, wide, widest }, content) {
  return el(`span.cell${numeric ? ".numeric" : ""}${wide ? ".wide" : ""}${widest ? ".widest" : ""}`, content);
}

/** @param {{ width: string }[]} columns */
function widths(columns) {
  return columns.map(({ width }) => width).join(" ");
}

/**
 * Stable. An item whose key is null goes last either way.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Key} key
 * @param {boolean} ascending
 */
export function sortBy(items, key, ascending) {
  const keys = items.map(key);
  const sign = ascending ? 1 : -1;
  const known = [...keys.keys()].filter((at) => keys[at] !== null);
  const values = /** @type {(string | number)[]} */ (keys);
  known.sort((one, other) => (values[one] < values[other] ? -sign : values[one] > values[other] ? sign : 0));
  return known.map((at) => items[at]).concat(items.filter((_, at) => keys[at] === null));
}
