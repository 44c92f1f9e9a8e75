// @ts-check
// The flake history as the page holds it: columns, tests, and each test's results as three planes of bits.

import { badge } from "../../../pages/assets/dom.js";
import { chunkedParts } from "../../../pages/assets/parts.js";
import { searchable, STATUSES } from "../../../pages/assets/words.js";

/** @import { State } from "../../../pages/assets/words.js" */

/**
 * One run's results in one context, as `grid.py` describes it. What is empty or zero is left out.
 * @typedef {object} Column
 * @property {number} place
 * @property {string} id The run's.
 * @property {Record<string, string>} labels
 * @property {boolean} sharesRun Whether the run has results in other contexts too.
 * @property {number} group The same for a pipeline's runs.
 * @property {number} [time]
 * @property {string} [pipeline]
 * @property {string} [url]
 * @property {string} [artifacts]
 * @property {boolean} [interrupted]
 * @property {boolean} [outage]
 * @property {boolean} [isRecent]
 * @property {string} [suite]
 * @property {string} [revision]
 * @property {boolean} [dirty]
 * @property {string} [branch]
 * @property {string} [job]
 * @property {string} [runner]
 * @property {number} [seconds]
 * @property {number} [ran]
 * @property {number} [failed]
 */

/**
 * Parallel lists, from `build.py`. Suites, modules, teams and statuses are places in their tables.
 * @typedef {object} Tests
 * @property {(string | null)[]} id Null where it follows from the suite, the module and the name.
 * @property {string[]} name
 * @property {number[]} module
 * @property {string[]} modules
 * @property {number[]} suite
 * @property {string[]} suites
 * @property {number[]} status
 * @property {string[]} statuses
 * @property {number[]} turnedRed
 * @property {number[]} ciSeconds
 * @property {number[]} team
 * @property {string[][]} teams Each is a list of owners.
 * @property {(number | null)[]} median
 * @property {(number | null)[]} alone
 * @property {Record<number, string[]>} marks
 */

/** @typedef {{ name: string, asOf: number, windowDays: number, runs: number, hasMatrix: boolean, chunk: number, columns: Column[], tests: Tests, groups: Group[] }} Index */
/** Tests that fail together. @typedef {{ tests: number[], words: string }} Group */
/** @typedef {{ test: number, runs: number, failed: number, retried: number, lastFailure: number | null }} Tally */
/** A suite's tests, and masks of the columns in which any of them appears, and fails. @typedef {{ tests: number[], appears: Int32Array, fails: Int32Array }} Suite */

export const PASS_BIT = 1;
export const FAIL_BIT = 2;

/** By a result's three bits. @type {Record<number, State & { mark?: string }>} */
export const OUTCOMES = {
  0b000: { word: "not run", tone: "plain", sign: "·" },
  0b001: { word: "passed", tone: "good", sign: "✓", mark: "pass" },
  0b010: { word: "failed", tone: "bad", sign: "✕", mark: "fail" },
  0b011: { word: "passed on retry", tone: "warn", sign: "○", mark: "retry" },
  0b100: { word: "skipped", tone: "plain", sign: "–", mark: "skip" },
  0b110: { word: "failed on every retry", tone: "bad", sign: "✕", mark: "fail" },
  0b111: { word: "failed after passing", tone: "bad", sign: "✕", mark: "fail" },
};

/** @type {Record<string, State>} */
export const MARKS = {
  hunted: { tone: "info", sign: "◎", word: "cause found" },
  quarantined: { tone: "plain", sign: "Q", word: "quarantined" },
  expired: { tone: "bad", sign: "Q!", word: "quarantine expired" },
};

/** @param {number} word */
function bitsIn(word) {
  word -= (word >>> 1) & 0x55555555;
  word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** @param {Int32Array} words @param {number} place */
export function hasBit(words, place) {
  return Boolean((words[place >> 5] >>> place) & 1);
}

/** Tests and columns are known by their numbers. Tests come most urgent first. */
export class FlakeHistory {
  /** @type {string[]} */
  #searchTexts = [];
  /** @type {Map<string, Suite> | undefined} */
  #suites;

  /** @param {Index} index @param {ArrayBuffer} grid */
  constructor({ name, asOf, windowDays, runs, hasMatrix, chunk, columns, tests, groups }, grid) {
    this.name = name;
    this.asOf = asOf;
    this.windowDays = windowDays;
    this.runs = runs;
    this.hasMatrix = hasMatrix;
    this.tests = tests;
    this.groups = groups;
    this.count = tests.name.length;
    this.planes = new Int32Array(grid);
    this.words = Math.ceil(columns.length / 32);
    this.details = chunkedParts("details", chunk);
    this.columns = columns.map((column, place) => {
      const sharesRun = [columns[place - 1], columns[place + 1]].some((other) => other?.id === column.id);
      return { ...column, place, sharesRun, labels: column.labels ?? {} };
    });
  }

  /** @param {number} test */
  suiteOf(test) {
    return this.tests.suites[this.tests.suite[test]];
  }

  /** @param {number} test */
  moduleOf(test) {
    return this.tests.modules[this.tests.module[test]];
  }

  /** @param {number} test */
  ownersOf(test) {
    return this.tests.teams[this.tests.team[test]];
  }

  /** @param {number} test */
  idOf(test) {
    return this.tests.id[test] ?? `${this.suiteOf(test)}::${this.moduleOf(test)}::${this.tests.name[test]}`;
  }

  /** @param {number} test */
  searchText(test) {
    const unusual = this.tests.id[test] ? ` ${this.moduleOf(test)}::${this.tests.name[test]}` : "";
    return (this.#searchTexts[test] ??= searchable(this.idOf(test) + unusual));
  }

  /** @param {number} test */
  statusOf(test) {
    return this.tests.statuses[this.tests.status[test]];
  }

  /** @param {number} test */
  statusBadge(test) {
    return badge(STATUSES[this.statusOf(test)] ?? { tone: "plain", sign: "?", word: "no runs" });
  }

  /** @param {number} test */
  marksOf(test) {
    return this.tests.marks[test] ?? [];
  }

  /** Finds a test by its id, else by its pytest node id. -1 if there is none. @param {string} id */
  find(id) {
    const found = this.tests.name.findIndex((_, test) => this.idOf(test) === id);
    const ending = `.${searchable(id)}`;
    return found >= 0 ? found : this.tests.name.findIndex((_, test) => this.searchText(test).endsWith(ending));
  }

  /** @param {number} test @param {number} place */
  code(test, place) {
    const at = 3 * this.words * test + (place >> 5);
    const bit = (/** @type {number} */ plane) => ((this.planes[at + plane * this.words] >>> place) & 1) << plane;
    return bit(0) | bit(1) | bit(2);
  }

  /** @param {number} test @param {number} place */
  outcome(test, place) {
    return OUTCOMES[this.code(test, place)];
  }

  /** @param {Column[]} columns */
  maskOf(columns) {
    const mask = new Int32Array(this.words);
    for (const { place } of columns) mask[place >> 5] |= 1 << place;
    return mask;
  }

  /** @param {number} test @param {Int32Array} mask */
  appearsIn(test, mask) {
    const { planes, words } = this;
    for (let word = 0, at = 3 * words * test; word < words; word++, at++) {
      if ((planes[at] | planes[at + words] | planes[at + 2 * words]) & mask[word]) return true;
    }
    return false;
  }

  /**
   * A run in which any attempt failed counts as failed. `lastFailure` is a column's place.
   * @param {number} test
   * @param {Int32Array} mask
   * @returns {Tally}
   */
  tally(test, mask) {
    const { planes, words } = this;
    let [runs, failed, retried] = [0, 0, 0];
    let lastFailure = null;
    for (let word = 0, at = 3 * words * test; word < words; word++, at++) {
      const passes = planes[at] & mask[word];
      const failures = planes[at + words] & mask[word];
      runs += bitsIn(passes | failures);
      if (!failures) continue;
      failed += bitsIn(failures);
      retried += bitsIn(passes & failures & ~planes[at + 2 * words]);
      lastFailure = 32 * word + 31 - Math.clz32(failures);
    }
    return { test, runs, failed, retried, lastFailure };
  }

  /** By name. */
  get suites() {
    return (this.#suites ??= gatherSuites(this));
  }
}

/** @param {FlakeHistory} history @returns {Map<string, Suite>} */
function gatherSuites({ planes, words, tests, count, columns }) {
  /** @returns {Suite} */
  const blank = () => ({ tests: [], appears: new Int32Array(words), fails: new Int32Array(words) });
  const numbered = tests.suites.map(blank);
  for (let test = 0; test < count; test++) {
    const { appears, fails, tests: members } = numbered[tests.suite[test]];
    members.push(test);
    for (let word = 0, at = 3 * words * test; word < words; word++, at++) {
      fails[word] |= planes[at + words];
      appears[word] |= planes[at] | planes[at + words] | planes[at + 2 * words];
    }
  }
  const suites = new Map(numbered.map((suite, number) => [tests.suites[number], suite]));

  // A result of a test that names no suite belongs to its run's.
  const unnamed = suites.get("") ?? blank();
  /** @type {Set<Suite>} */
  const borrowers = new Set();
  for (const { suite: name, place } of columns) {
    if (!name) continue;
    const suite = suites.get(name) ?? blank();
    const [word, bit] = [place >> 5, 1 << place];
    suites.set(name, suite);
    borrowers.add(suite);
    suite.appears[word] |= bit;
    suite.fails[word] |= unnamed.fails[word] & bit;
    unnamed.appears[word] &= ~bit;
  }
  for (const suite of borrowers) suite.tests = [...suite.tests, ...unnamed.tests].sort((one, other) => one - other);
  return new Map([...suites].filter(([, suite]) => suite.appears.some(Boolean)));
}
