// @ts-check
// Failure messages, grouped across tests. Numbers, addresses and ids do not tell two messages apart.

import { selecting } from "../../../pages/assets/address.js";
import { el, emptyState, section } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { notHere } from "../../../pages/assets/prose.js";
import { sortBy, virtualTable } from "../../../pages/assets/table.js";
import { clipped, counted, figure, shortDay } from "../../../pages/assets/words.js";
import { hasBit } from "./history.js";
import { filtersIn, nothingMatches, scopeOf } from "./scope.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { FlakeHistory } from "./history.js" */

/**
 * From `messages.py`. A use is a test, the column of each failed attempt, and the texts of the last few of those.
 * @typedef {{ texts: string[], kinds: { id: string, uses: [number, number[], number[]][] }[] }} Part
 */

/** A failure whose own text was not kept has a later one of its test and kind. @typedef {{ place: number, text: string, isOwn: boolean }} Failure */
/** @typedef {{ test: number, count: number, latest: Failure }} Use */
/** @typedef {{ id: string, uses: Use[], count: number, latest: Failure }} Kind */

const TESTS_UNDER_A_MESSAGE = 100;
const LONGEST_IN_A_ROW = 300;

/**
 * The kinds of message that these tests gave in these columns, commonest first. Each has the text of one of them.
 * @param {(test: number) => boolean} wantsTest
 * @param {Int32Array} mask
 */
export async function messageKinds(wantsTest, mask) {
  /** @type {Part} */
  const { texts, kinds } = await loadPart("messages");
  /** @type {Kind[]} */
  const found = [];
  for (const kind of kinds) {
    /** @type {Use[]} */
    const uses = [];
    for (const [test, places, kept] of kind.uses) {
      const last = wantsTest(test) ? places.findLastIndex((place) => hasBit(mask, place)) : -1;
      if (last < 0) continue;
      const at = last - (places.length - kept.length);
      const latest = { place: places[last], text: texts[kept[Math.max(0, at)]], isOwn: at >= 0 };
      uses.push({ test, latest, count: places.filter((place) => hasBit(mask, place)).length });
    }
    if (!uses.length) continue;
    const { latest } = uses.reduce((one, other) => (other.latest.place > one.latest.place ? other : one));
    found.push({ id: kind.id, uses, latest, count: uses.reduce((sum, use) => sum + use.count, 0) });
  }
  return sortBy(found, (kind) => kind.count, false);
}

/** @param {FlakeHistory} history @param {Address} address */
function kindsInScope(history, address) {
  const { tests, mask } = scopeOf(history, address);
  const wanted = new Set(tests);
  return messageKinds((test) => wanted.has(test), mask);
}

/** @param {FlakeHistory} history @param {Address} address */
export async function messagesView(history, address) {
  if (!scopeOf(history, address).tests.length) return el(".view", nothingMatches(history, address));
  const kinds = await kindsInScope(history, address);
  if (!kinds.length) {
    return el(".view", emptyState("No failure messages", "No test failed with a message in these runs. Bundles from other tools have none."));
  }
  const lastSeen = (/** @type {Kind} */ kind) => history.columns[kind.latest.place].time ?? 0;
  const table = virtualTable({
    items: kinds,
    address,
    sortedBy: "failures",
    label: "Failure messages",
    link: (kind) => selecting({ message: kind.id }),
    columns: [
      { title: "Message", width: "minmax(0, 1fr)", cell: (kind) => el("code", clipped(kind.latest.text.trim(), LONGEST_IN_A_ROW)) },
      { title: "Failures", hint: "Failed attempts", width: "72px", numeric: true, key: (kind) => kind.count, cell: (kind) => figure(kind.count) },
      { title: "Tests", width: "52px", numeric: true, key: (kind) => kind.uses.length, cell: (kind) => figure(kind.uses.length) },
      { title: "Last seen", width: "88px", numeric: true, wide: true, key: lastSeen, cell: (kind) => lastSeen(kind) > 0 && shortDay(lastSeen(kind)) },
    ],
  });
  const caption = el("p.caption", "Messages that differ only in numbers, addresses or ids are one kind. The latest of each is shown.");
  return Object.assign(el(".view", table, caption), { draw: table.draw });
}

/** @param {FlakeHistory} history @param {Address} address @param {string} id */
export async function messageDetail(history, address, id) {
  const kind = (await kindsInScope(history, address)).find((one) => one.id === id);
  if (!kind) return filtersIn(address).length ? null : notHere("message", id);
  const uses = sortBy(kind.uses, ({ count }) => count, false);
  const entry = (/** @type {Use} */ { test, count, latest }) =>
    el(
      "li",
      el("a", selecting({ test: history.idOf(test) }), history.idOf(test)),
      el("span.muted", ` × ${figure(count)}`),
      latest.text !== kind.latest.text && el("pre.block", latest.text),
    );
  return [
    el(".title", el("h2", `${counted(kind.count, "failure")} in ${counted(uses.length, "test")}`)),
    el("pre.block", kind.latest.text),
    section(
      "Tests",
      el("ul.plain-list", uses.slice(0, TESTS_UNDER_A_MESSAGE).map(entry)),
      uses.length > TESTS_UNDER_A_MESSAGE && el("p.caption", `and ${figure(uses.length - TESTS_UNDER_A_MESSAGE)} more`),
    ),
  ];
}
