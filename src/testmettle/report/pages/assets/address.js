// @ts-check
// All that is on screen follows from the address after `#`, so a view can be sent to a colleague.

/** @typedef {Record<string, string | undefined>} Address */
/** @typedef {Record<string, string | number | null | undefined>} Changes An empty value removes its key. */

/** The keys that say what the panel shows. @type {string[]} */
export const selectionKeys = [];

/** @returns {Address} */
export function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The present address with some changes. @param {Changes} changes */
export function addressWith(changes) {
  const pairs = Object.entries({ ...readAddress(), ...changes }).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]));
  return `#${query.toString().replace(/%2F|%3A|%2C/g, decodeURIComponent)}`;
}

/** The changes that remove these keys. @param {string[]} keys @returns {Changes} */
export function without(keys) {
  return Object.fromEntries(keys.map((key) => [key, null]));
}

/** With `replace`, Back skips the step, as it should for each letter of a search. @param {Changes} changes */
export function go(changes, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](addressWith(changes));
}

/** Attributes for a link that changes some keys, and keeps the rest as they are when it is followed. @param {Changes} changes */
export function changing(changes) {
  return { href: addressWith(changes), "data-changes": JSON.stringify(changes) };
}

/** Attributes for a link that selects something in the view on screen. @param {Changes} changes */
export function selecting(changes) {
  return { href: addressWith({ ...without(selectionKeys), ...changes }), "data-selects": JSON.stringify(changes) };
}

/** Brings links up to date with the address. A view outlives a change of selection, and so do its links. @param {Element} within */
export function updateLinks(within) {
  const address = readAddress();
  for (const link of within.querySelectorAll("a")) {
    const { changes, selects } = link.dataset;
    if (changes) link.href = addressWith(JSON.parse(changes));
    if (selects) {
      const isSelected = Object.entries(JSON.parse(selects)).every(([key, value]) => address[key] === (value ?? undefined));
      link.setAttribute("aria-current", String(isSelected));
    }
  }
}
