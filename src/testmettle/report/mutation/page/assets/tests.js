// @ts-check
// The view by test: what each one catches, what it alone catches, and whether it can be trusted.

import { selecting } from "../../../pages/assets/address.js";
import { badge, el, emptyState, facts, section } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { notHere, withCode } from "../../../pages/assets/prose.js";
import { virtualTable } from "../../../pages/assets/table.js";
import { counted, figure, searchable, STATUSES, testMatcher } from "../../../pages/assets/words.js";
import { mutationEntry, testLabel } from "./labels.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Session } from "./session.js" */

/**
 * From `tests.py`. `others` has the first few of the catches that are not in `alone`.
 * @typedef {{ id: string, catches: number, misses: number, alone: number[], others: number[], status?: string, reason?: string }} Test
 */

const MUTATIONS_UNDER_A_TEST = 100;

/** @param {Session} session @param {Address} address */
export async function testsView(session, address) {
  /** @type {Test[]} */
  const all = await loadPart("tests");
  const matches = testMatcher(address.q ?? "");
  const tests = address.q ? all.filter((test) => matches(searchable(test.id))) : all;
  if (!tests.length) return el(".view", emptyState("No tests", all.length ? "No test's name has those words." : "The session names none."));
  const urgency = Object.keys(STATUSES);
  const table = virtualTable({
    items: tests,
    address,
    sortedBy: session.index.hasMatrix ? "alone" : "catches",
    label: "Tests",
    link: (test) => ({ ...selecting({ test: test.id }), title: test.id }),
    columns: [
      { title: "Test", width: "minmax(0, 1fr)", key: (test) => test.id, ascending: true, cell: (test) => testLabel(session, test.id) },
      all.some((test) => test.status) && {
        title: "Status",
        width: "var(--status-width)",
        ascending: true,
        key: (test) => (test.status ? urgency.indexOf(test.status) : null),
        cell: (test) => test.status && badge(STATUSES[test.status]),
      },
      countColumn("Catches", "Mutations that it catches", (test) => test.catches),
      countColumn("Alone", "Mutations that no other test catches", (test) => test.alone.length),
      { ...countColumn("Misses", "Survivors whose code it runs", (test) => test.misses), wide: true },
    ],
  });
  const named = session.index.isOurs ? tests.filter((test) => test.id.includes("::")) : tests;
  const caption = el("p.caption", `${counted(named.length, "test")}. `, withCode(limitsOfCatches(session)));
  return Object.assign(el(".view", table, caption), { draw: table.draw });
}

/** @param {string} title @param {string} hint @param {(test: Test) => number} key */
function countColumn(title, hint, key) {
  const cell = (/** @type {Test} */ test) => (key(test) ? figure(key(test)) : el("span.muted", "0"));
  return { title, hint, width: "68px", numeric: true, key, cell };
}

/** @param {Session} session */
function limitsOfCatches({ index: { hasMatrix, hasJournal, isOurs } }) {
  if (hasMatrix) return "";
  if (hasJournal) return "A run stops at a mutation's first failing test, so these are lower bounds. `mettle run --matrix` finds every catch.";
  return `${isOurs ? "Without its journal, a" : "A"} session names the failing test only where a subject has one, so these are lower bounds.`;
}

/** @param {Session} session @param {string} id */
export async function testDetail(session, id) {
  /** @type {Test[]} */
  const all = await loadPart("tests");
  const test = all.find((one) => one.id === id);
  if (!test) return notHere("test", id);
  const alone = test.alone.slice(0, MUTATIONS_UNDER_A_TEST);
  await session.details.load([...alone, ...test.others]);
  /** @param {string} title @param {number[]} shown @param {number} count */
  const listed = (title, shown, count) =>
    count > 0 &&
    section(
      `${title} ${counted(count, "mutation")}`,
      el("ul.plain-list", shown.map((number) => mutationEntry(session, number))),
      count > shown.length && el("p.caption", `and ${figure(count - shown.length)} more`),
    );
  const bounded = (/** @type {number} */ count) =>
    session.index.hasMatrix ? counted(count, "mutation") : count ? `at least ${counted(count, "mutation")}` : "none known";
  const status = test.status && STATUSES[test.status];
  return [
    el(".title", el("h2", test.id), status && el(".badges", badge(status))),
    status && test.status !== "stable" && el(`p.note.${status.tone}`, `Flake history: ${test.reason}.`),
    facts(["Catches", bounded(test.catches)], ["Alone", bounded(test.alone.length)], ["Misses", `${counted(test.misses, "survivor")} whose code it runs`]),
    listed("It alone catches", alone, test.alone.length),
    listed(alone.length ? "It also catches" : "It catches", test.others, test.catches - test.alone.length),
  ];
}
