// The session as the page holds it, and which of its mutations the filters leave.

const VERDICTS = {
  survived: { tone: "bad", sign: "✕", word: "survived" },
  unreached: { tone: "warn", sign: "○", word: "unreached" },
  inconclusive: { tone: "info", sign: "?", word: "inconclusive" },
  accepted: { tone: "plain", sign: "=", word: "accepted" },
  killed: { tone: "good", sign: "✓", word: "killed" },
  timed_out: { tone: "good", sign: "◷", word: "timed out" },
  crashed: { tone: "good", sign: "!", word: "crashed" },
};
const OPEN = ["survived", "unreached", "inconclusive"];
const CHANGES = {
  new: { tone: "bad", sign: "+", word: "newly open" },
  caught: { tone: "good", sign: "−", word: "newly caught" },
};

/** Counts by verdict, with the sums and the score that the terminal gives. */
function summed(counts) {
  const { killed = 0, timed_out = 0, crashed = 0, survived = 0, unreached = 0, inconclusive = 0, accepted = 0 } = counts;
  const [caught, alive] = [killed + timed_out + crashed, survived + unreached];
  const score = caught + alive ? caught / (caught + alive) : accepted ? 1 : null;
  return { counts, caught, alive, open: alive + inconclusive, total: caught + alive + inconclusive + accepted, score };
}

function sumOf(tallies) {
  const counts = {};
  for (const tally of tallies) for (const key in tally.counts) counts[key] = (counts[key] ?? 0) + tally.counts[key];
  return summed(counts);
}

function scoreTone(score) {
  return score === null ? "plain" : score >= 0.8 ? "good" : score >= 0.6 ? "warn" : "bad";
}

/** Mutations are known by their numbers, in the order of files and lines. */
class Session {
  constructor(index) {
    Object.assign(this, index);
    this.details = chunkedParts("details", index.chunk);
    this.count = this.verdict.length;
    this.own = this.trend.at(-1);
    this.change = new Uint8Array(this.count); // 0, or a place in CHANGES from 1.
    Object.keys(CHANGES).forEach((kind, at) => this.base?.[kind].forEach((number) => (this.change[number] = at + 1)));
    let first = 0;
    this.files.forEach((file, number) => {
      Object.assign(file, { number, first });
      first += file.count;
    });
  }

  verdictOf(number) {
    return this.verdicts[this.verdict[number]];
  }

  operatorOf(number) {
    return this.operators[this.operator[number]];
  }

  changeOf(number) {
    return Object.values(CHANGES)[this.change[number] - 1];
  }

  fileOf(number) {
    return this.files.findLast((file) => file.first <= number);
  }

  /** -1 if there is none. */
  async find(id) {
    return id ? (await loadPart("ids")).indexOf(id) : -1;
  }

  /**
   * `files` have a `tally`, which only path and operator narrow, since a score of one verdict would mean nothing.
   * Their `mutations` pass every filter.
   */
  scope({ path, operator, verdict, since }) {
    const key = JSON.stringify([path, operator, verdict, since]);
    if (this.known?.key !== key) this.known = { key, ...narrow(this, path, operator, verdict, since) };
    return this.known;
  }
}

function narrow(session, path, operator, verdict, since) {
  const isFolder = path?.endsWith("/") && session.files.some((file) => file.path.startsWith(path));
  const matches = matcher(path);
  const wantedOperator = operator ? session.operators.indexOf(operator) : null;
  const wantsVerdict = session.verdicts.map((name) => !verdict || verdict.split(",").includes(name));
  const wantsChange = ["", ...Object.keys(CHANGES)].map((name) => !since || since.split(",").includes(name));
  const [files, mutations, changes] = [[], new Uint32Array(session.count), [0, 0, 0]];
  let end = 0;
  for (const file of session.files) {
    if (!(isFolder ? file.path.startsWith(path) : matches(file.path.toLowerCase()))) continue;
    const [start, counts] = [end, new Uint32Array(session.verdicts.length)];
    for (let number = file.first; number < file.first + file.count; number++) {
      if (wantedOperator !== null && session.operator[number] !== wantedOperator) continue;
      counts[session.verdict[number]]++;
      changes[session.change[number]]++;
      if (wantsVerdict[session.verdict[number]] && wantsChange[session.change[number]]) mutations[end++] = number;
    }
    const named = {};
    session.verdicts.forEach((name, at) => (named[name] = counts[at]));
    files.push({ file, tally: summed(named), mutations: mutations.subarray(start, end) });
  }
  return {
    files: files.filter((file) => file.mutations.length),
    mutations: mutations.subarray(0, end),
    tally: sumOf(files.map((file) => file.tally)),
    changes: { new: changes[1], caught: changes[2] },
  };
}

/** The subjects of a file that `scope` gave, each with its `tally` and the `size` that passes every filter. */
function subjectsOf(session, { file, mutations }, { operator }) {
  const passing = new Set(mutations);
  let number = file.first;
  const subjects = unpacked.get("subjects")[file.number].map(([name, line, count]) => {
    let [counts, size] = [{}, 0];
    for (const end = number + count; number < end; number++) {
      if (operator && session.operatorOf(number) !== operator) continue;
      counts[session.verdictOf(number)] = (counts[session.verdictOf(number)] ?? 0) + 1;
      size += passing.has(number);
    }
    return { name, file, line, size, tally: summed(counts), isSubject: true };
  });
  return subjects.filter((subject) => subject.size);
}

function sourceAddress({ file, line }) {
  return addressWith({ view: "source", file: file.path, line, sort: null, mutation: null, test: null });
}

function mutationFilters(session) {
  const { counts } = session.scope({}).tally;
  const present = Object.entries(VERDICTS).filter(([name]) => counts[name] || name === "survived");
  return filterBar(
    searchControl("path", "Filter by path"),
    chipsControl("verdict", "Verdict", Object.fromEntries(present), (address) => session.scope(address).tally.counts),
    selectControl("operator", "Operator", session.operators.filter(Boolean).sort()),
    session.base && chipsControl("since", "Since the other session", CHANGES, (address) => session.scope(address).changes),
  );
}

function nothingMatches(session, address) {
  if (address.verdict === "survived" && !session.scope({}).tally.counts.survived) {
    return emptyState("No mutation survived", "The tests noticed every edit that they ran.");
  }
  const cleared = addressWith({ path: null, operator: null, verdict: null, since: null });
  return emptyState("Nothing matches", "No mutation passes these filters. ", el("a", { href: cleared }, "Clear them"));
}
