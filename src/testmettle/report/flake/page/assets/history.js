// The flake history as the page holds it: columns, tests, and each test's results as three planes of bits.

const [PASS_BIT, FAIL_BIT] = [1, 2];

/** By a result's three bits. `rank` says which shows when suites share a cell. */
const OUTCOMES = [
  { rank: 0, word: "not run", tone: "plain", sign: "·" },
  { rank: 2, word: "passed", tone: "good", sign: "✓", mark: "pass" },
  { rank: 5, word: "failed", tone: "bad", sign: "✕", mark: "fail" },
  { rank: 3, word: "passed on retry", tone: "warn", sign: "○", mark: "retry" },
  { rank: 1, word: "skipped", tone: "plain", sign: "–", mark: "skip" },
  null,
  { rank: 6, word: "failed on every retry", tone: "bad", sign: "✕", mark: "fail" },
  { rank: 4, word: "failed after passing", tone: "bad", sign: "✕", mark: "fail" },
];

const MARKS = {
  hunted: { tone: "info", sign: "◎", word: "cause found" },
  quarantined: { tone: "plain", sign: "Q", word: "quarantined" },
  expired: { tone: "bad", sign: "Q!", word: "quarantine expired" },
};

function bitsIn(word) {
  word -= (word >>> 1) & 0x55555555;
  word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function hasBit(words, place) {
  return (words[place >> 5] >>> place) & 1;
}

/** Tests and columns are known by their numbers. Tests come most urgent first. */
class FlakeHistory {
  constructor(index, grid) {
    Object.assign(this, index);
    this.planes = new Int32Array(grid);
    this.words = Math.ceil(this.columns.length / 32);
    this.count = this.tests.name.length;
    this.details = chunkedParts("details", index.chunk);
    this.searchTexts = [];
    this.columns.forEach((column, place) => Object.assign(column, { place, labels: column.labels ?? {} }));
  }

  suiteOf(test) {
    return this.tests.suites[this.tests.suite[test]];
  }

  moduleOf(test) {
    return this.tests.modules[this.tests.module[test]];
  }

  idOf(test) {
    return this.tests.id[test] ?? `${this.suiteOf(test)}::${this.moduleOf(test)}::${this.tests.name[test]}`;
  }

  searchText(test) {
    const unusual = this.tests.id[test] ? ` ${this.moduleOf(test)} ${this.tests.name[test]}` : "";
    return (this.searchTexts[test] ??= (this.idOf(test) + unusual).toLowerCase());
  }

  statusOf(test) {
    return this.tests.statuses[this.tests.status[test]];
  }

  statusBadge(test) {
    return badge(STATUSES[this.statusOf(test)] ?? { tone: "plain", sign: "?", word: "no runs" });
  }

  marksOf(test) {
    return this.tests.marks[test] ?? [];
  }

  /** -1 if there is none. */
  find(id) {
    return this.tests.name.findIndex((_, test) => this.idOf(test) === id);
  }

  code(test, place) {
    const at = 3 * this.words * test + (place >> 5);
    const bit = (plane) => ((this.planes[at + plane * this.words] >>> place) & 1) << plane;
    return bit(0) | bit(1) | bit(2);
  }

  outcome(test, place) {
    return OUTCOMES[this.code(test, place)];
  }

  maskOf(columns) {
    const mask = new Int32Array(this.words);
    for (const { place } of columns) mask[place >> 5] |= 1 << place;
    return mask;
  }

  appearsIn(test, mask) {
    const { planes, words } = this;
    for (let word = 0, at = 3 * words * test; word < words; word++, at++) {
      if ((planes[at] | planes[at + words] | planes[at + 2 * words]) & mask[word]) return true;
    }
    return false;
  }

  /** A run in which any attempt failed counts as failed. `lastFailure` is a column's place, or null. */
  tally(test, mask) {
    const { planes, words } = this;
    let [runs, failed, retried, lastFailure] = [0, 0, 0, null];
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

  /** By name: the suite's tests, and masks of the columns in which any of them appears, and fails. */
  get suites() {
    return (this.knownSuites ??= gatherSuites(this));
  }
}

function gatherSuites(history) {
  const { planes, words, tests } = history;
  const blank = () => ({ tests: [], appears: new Int32Array(words), fails: new Int32Array(words) });
  const numbered = tests.suites.map(blank);
  for (let test = 0; test < history.count; test++) {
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
  for (const { suite: name, place } of history.columns.filter((column) => column.suite)) {
    if (!suites.has(name)) suites.set(name, blank());
    const [suite, word, bit] = [suites.get(name), place >> 5, 1 << place];
    suite.borrowed = unnamed.tests;
    suite.appears[word] |= bit;
    suite.fails[word] |= unnamed.fails[word] & bit;
    unnamed.appears[word] &= ~bit;
  }
  for (const [name, suite] of suites) {
    suite.tests = suite.borrowed?.length ? [...suite.tests, ...suite.borrowed].sort((a, b) => a - b) : suite.tests;
    if (!suite.appears.some(Boolean)) suites.delete(name);
  }
  return suites;
}
