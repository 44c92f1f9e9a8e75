// @ts-check
// Which runs and tests the filters leave.

import { changing, without } from "../../../pages/assets/address.js";
import { chipsControl, filterBar, searchControl, selectControl } from "../../../pages/assets/controls.js";
import { el, emptyState } from "../../../pages/assets/dom.js";
import { STATUSES, testMatcher } from "../../../pages/assets/words.js";
import { hasBit, MARKS } from "./history.js";
import { revisionRange } from "./revisions.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Column, FlakeHistory } from "./history.js" */

/**
 * @typedef {object} Scope
 * @property {Column[]} runs Whatever the suite.
 * @property {Column[]} columns
 * @property {Int32Array} mask Of `columns`.
 * @property {number[]} tests
 * @property {Record<string, number>} counts Of each status and mark, as if neither were filtered.
 * @property {string[]} unknownRevisions
 */

const LABEL_KEY = "with-";
/** Each filter's key in the address, and its name. @type {Record<string, string>} */
const FILTERS = { q: "name", status: "status", marked: "marked", suite: "suite", owner: "owner", branch: "branch", revisions: "revisions" };

/** @type {{ key: string, scope: Scope } | undefined} */
let latest;

/** @param {Address} address */
export function filtersIn(address) {
  const used = Object.entries(address).filter(([key, value]) => value && (Object.hasOwn(FILTERS, key) || key.startsWith(LABEL_KEY)));
  return used.map(([key, value]) => ({ key, value, name: FILTERS[key] ?? key.slice(LABEL_KEY.length) }));
}

/** @param {FlakeHistory} history @param {Address} address */
export function scopeOf(history, address) {
  const key = JSON.stringify(filtersIn(address));
  if (latest?.key !== key) latest = { key, scope: narrow(history, address) };
  return latest.scope;
}

/** @param {FlakeHistory} history @param {Address} address @returns {Scope} */
function narrow(history, address) {
  const range = revisionRange(history.columns, address.revisions?.trim() ?? "");
  const labels = filtersIn(address).filter(({ key }) => key.startsWith(LABEL_KEY));
  const runs = history.columns.filter(
    (column) =>
      (!address.branch || column.branch === address.branch) &&
      labels.every(({ name, value }) => column.labels[name] === value) &&
      range.includes(column),
  );
  const suite = address.suite ? (history.suites.get(address.suite) ?? { tests: [], appears: new Int32Array() }) : null;
  const columns = suite ? runs.filter((column) => hasBit(suite.appears, column.place)) : runs;
  const mask = history.maskOf(columns);

  const isNarrowed = columns.length < history.columns.length;
  const matches = address.q ? testMatcher(address.q) : null;
  const [statuses, marks] = [address.status, address.marked].map((list) => (list ? list.split(",") : null));
  /** @type {Record<string, number>} */
  const counts = {};
  const tests = [];
  for (const test of suite?.tests ?? history.tests.name.keys()) {
    if (isNarrowed && !history.appearsIn(test, mask)) continue;
    if (address.owner && !history.ownersOf(test).includes(address.owner)) continue;
    if (matches && !matches(history.searchText(test))) continue;
    const [status, marked] = [history.statusOf(test), history.marksOf(test)];
    counts[status] = (counts[status] ?? 0) + 1;
    for (const mark of marked) counts[mark] = (counts[mark] ?? 0) + 1;
    if (statuses && !statuses.includes(status)) continue;
    if (marks && !marked.some((mark) => marks.includes(mark))) continue;
    tests.push(test);
  }
  return { runs, columns, mask, tests, counts, unknownRevisions: range.unknown };
}

/** @param {FlakeHistory} history */
export function flakeFilters(history) {
  const { columns } = history;
  const counts = (/** @type {Address} */ address) => scopeOf(history, address).counts;
  const used = new Set(Object.values(history.tests.marks).flat());
  const marks = Object.fromEntries(Object.entries(MARKS).filter(([mark]) => used.has(mark)));
  const labels = distinct(columns.flatMap((column) => Object.keys(column.labels)));
  return filterBar(
    searchControl("q", "Search tests by name or id", "Search tests"),
    chipsControl("status", "Status", STATUSES, counts),
    used.size > 0 && chipsControl("marked", "Hunt and quarantine", marks, counts),
    choice("suite", "Suite", [...history.suites.keys()]),
    choice("owner", "Owner", history.tests.teams.flatMap((team) => (team.length ? team : ""))),
    choice("branch", "Branch", columns.map((column) => column.branch)),
    labels.map((name) => choice(LABEL_KEY + name, name, columns.map((column) => column.labels[name]))),
    columns.some((column) => column.revision) && searchControl("revisions", "Revision range", "Revisions: A..B"),
  );
}

/** One value is a choice too, if some lack it. @param {string} key @param {string} label @param {unknown[]} values */
function choice(key, label, values) {
  return selectControl(key, label, distinct(values), { fewest: values.every(Boolean) ? 2 : 1 });
}

/** @param {unknown[]} values */
function distinct(values) {
  return [...new Set(values)].flatMap((value) => (value && typeof value === "string" ? value : [])).sort();
}

/** @param {FlakeHistory} history @param {Address} address */
export function nothingMatches(history, address) {
  const clear = el("a", changing(without(filtersIn(address).map(({ key }) => key))), "Clear them");
  const [unknown] = scopeOf(history, address).unknownRevisions;
  if (unknown) return emptyState("Unknown revision", "No run is of the revision ", el("code", unknown), ", so these filters leave nothing. ", clear);
  return emptyState("Nothing matches", "No test has a result under these filters. ", clear);
}
