// @ts-check
// Which of a session's mutations the filters leave.

import { changing, readAddress, without } from "../../../pages/assets/address.js";
import { chipsControl, filterBar, searchControl, selectControl } from "../../../pages/assets/controls.js";
import { el, emptyState } from "../../../pages/assets/dom.js";
import { counted } from "../../../pages/assets/words.js";
import { summed, sumOf, VERDICTS } from "./scores.js";
import { searched } from "./search.js";
import { CHANGES } from "./session.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Counts, Tally } from "./scores.js" */
/** @import { File, Session, Subjects } from "./session.js" */

/**
 * Only the search and the operator narrow a tally, since a score of one verdict would mean nothing.
 * @typedef {{ file: File, tally: Tally, mutations: Uint32Array }} FileInScope
 */

/**
 * @typedef {object} Scope
 * @property {FileInScope[]} files
 * @property {Uint32Array} mutations Those that pass every filter.
 * @property {Uint8Array} marks Of each mutation: 0, COUNTED or SHOWN.
 * @property {Tally} tally
 * @property {Counts} changes
 */

const COUNTED = 1;
export const SHOWN = 2;
export const FILTER_KEYS = ["path", "operator", "verdict", "since"];

/** @type {{ search: string, found: Uint8Array | null }} */
let latestSearch = { search: "", found: null };
/** @type {{ key: string, scope: Scope } | undefined} */
let latest;

/** Loads what the address's search needs. `scopeOf` works once it has. @param {Session} session @param {Address} address */
export async function loadScope(session, { path: search = "" }) {
  if (search === latestSearch.search) return;
  const found = search ? await searched(session, search) : null;
  // A slow search must not replace that of a letter typed since.
  if (search === (readAddress().path ?? "")) latestSearch = { search, found };
}

/** @param {Session} session @param {Address} address */
export function scopeOf(session, address) {
  const key = JSON.stringify([latestSearch.search, address.operator, address.verdict, address.since]);
  if (latest?.key !== key) latest = { key, scope: narrow(session, latestSearch.found, address) };
  return latest.scope;
}

/** @param {Session} session @param {Uint8Array | null} found @param {Address} address @returns {Scope} */
function narrow(session, found, { operator, verdict, since }) {
  const { index, change } = session;
  const wantedOperator = operator ? index.operators.indexOf(operator) : null;
  const wantsVerdict = index.verdicts.map((name) => !verdict || verdict.split(",").includes(name));
  const wantsChange = ["", ...Object.keys(CHANGES)].map((name) => !since || since.split(",").includes(name));
  const [marks, mutations, changes] = [new Uint8Array(session.count), new Uint32Array(session.count), [0, 0, 0]];
  let end = 0;
  const files = session.files.map((file) => {
    const [start, counts] = [end, new Uint32Array(index.verdicts.length)];
    for (let number = file.first; number < file.first + file.count; number++) {
      if ((found && !found[number]) || (wantedOperator !== null && index.operator[number] !== wantedOperator)) continue;
      counts[index.verdict[number]]++;
      changes[change[number]]++;
      marks[number] = wantsVerdict[index.verdict[number]] && wantsChange[change[number]] ? SHOWN : COUNTED;
      if (marks[number] === SHOWN) mutations[end++] = number;
    }
    const named = Object.fromEntries(index.verdicts.map((name, at) => [name, counts[at]]));
    return { file, tally: summed(named), mutations: mutations.subarray(start, end) };
  });
  return {
    files: files.filter((file) => file.mutations.length),
    mutations: mutations.subarray(0, end),
    marks,
    tally: sumOf(files.map((file) => file.tally)),
    changes: { new: changes[1], caught: changes[2] },
  };
}

/**
 * A file's subjects, each with its `tally` and the `size` that passes every filter.
 * @param {Session} session
 * @param {Scope} scope
 * @param {File} file
 * @param {Subjects} all
 */
export function subjectsOf(session, { marks }, file, all) {
  let number = file.first;
  const subjects = all[file.number].map(([expression, line, count]) => {
    /** @type {Counts} */
    const counts = {};
    let size = 0;
    for (const end = number + count; number < end; number++) {
      if (marks[number]) counts[session.verdictOf(number)] = (counts[session.verdictOf(number)] ?? 0) + 1;
      if (marks[number] === SHOWN) size++;
    }
    return { name: expression.split(":").at(-1), file, line, size, tally: summed(counts), isSubject: true };
  });
  return subjects.filter((subject) => subject.size);
}

/** @param {Session} session */
export function mutationFilters(session) {
  const { verdict, verdicts, operators, base } = session.index;
  const used = new Set(verdict);
  const present = Object.entries(VERDICTS).filter(([name]) => used.has(verdicts.indexOf(name)) || name === "survived");
  return filterBar(
    searchControl("path", "Search by path, module, subject, file:line or id", "Path, subject, file:line or id"),
    chipsControl("verdict", "Verdict", Object.fromEntries(present), (/** @type {Address} */ address) => scopeOf(session, address).tally.counts),
    selectControl("operator", "Operator", operators.filter(Boolean).sort()),
    base && chipsControl("since", "Since the other session", CHANGES, (/** @type {Address} */ address) => scopeOf(session, address).changes),
  );
}

/** @param {Session} session @param {Address} address */
export function nothingMatches(session, address) {
  const clear = el("a", changing(without(FILTER_KEYS)), "Clear them");
  if (FILTER_KEYS.filter((key) => address[key]).join() !== "verdict" || address.verdict !== "survived") {
    return emptyState("Nothing matches", "No mutation passes these filters. ", clear);
  }
  const { accepted, inconclusive } = scopeOf(session, address).tally.counts;
  if (accepted) return emptyState("No survivor is open", `The tests did not catch ${counted(accepted, "accepted mutation")}.`);
  return emptyState("No mutation survived", inconclusive ? "Some are inconclusive." : "The tests noticed every edit that they ran.");
}
