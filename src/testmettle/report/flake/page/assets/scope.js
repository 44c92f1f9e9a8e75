// Which runs and tests the filters leave.

const LABEL_KEY = "with-";

/** `columns` and their `mask`; `tests`; and `counts` of each status and mark, as if neither were filtered. */
function scopeOf(history, address) {
  const { test: _, run, message, view, sort, keep, ...filters } = address;
  const key = JSON.stringify(filters);
  if (history.scope?.key !== key) history.scope = { key, ...narrow(history, filters) };
  return history.scope;
}

function narrow(history, address) {
  const suite = address.suite ? (history.suites.get(address.suite) ?? { tests: [], appears: [] }) : null;
  const runs = runsIn(history, address);
  const columns = suite ? runs.filter((column) => hasBit(suite.appears, column.place)) : runs;
  const mask = history.maskOf(columns);
  const isNarrowed = columns.length < history.columns.length;
  const matches = address.q ? matcher(address.q) : null;
  const [statuses, marks] = [address.status?.split(","), address.marked?.split(",")];
  const [tests, counts] = [[], {}];
  for (const test of suite?.tests ?? history.tests.name.keys()) {
    if (isNarrowed && !history.appearsIn(test, mask)) continue;
    if (matches && !matches(history.searchText(test))) continue;
    const [status, marked] = [history.statusOf(test), history.tests.marks[test]];
    counts[status] = (counts[status] ?? 0) + 1;
    if (marked) for (const mark of marked) counts[mark] = (counts[mark] ?? 0) + 1;
    if (statuses && !statuses.includes(status)) continue;
    if (marks && !marked?.some((mark) => marks.includes(mark))) continue;
    tests.push(test);
  }
  return { runs, columns, mask, tests, counts };
}

function runsIn(history, address) {
  const labels = Object.entries(address).filter(([key]) => key.startsWith(LABEL_KEY));
  const inRange = revisionRange(history.columns, address.revisions?.trim());
  return history.columns.filter(
    (column) =>
      (!address.branch || column.branch === address.branch) &&
      labels.every(([key, value]) => column.labels[key.slice(LABEL_KEY.length)] === value) &&
      inRange(column),
  );
}

/**
 * `A`, `A..B`, `A..` or `..B`, both ends included. Where revisions are numbers, as Subversion's are, they are
 * compared. Otherwise an end is the start of a revision, and revisions are in the order in which they first ran.
 */
function revisionRange(columns, text) {
  if (!text) return () => true;
  const [from, to = from] = text.toLowerCase().split(/\s*(?:\.{2,3}|…)\s*/);
  const revisions = [...new Set(columns.map((column) => column.revision?.toLowerCase()).filter(Boolean))];
  const asNumber = (revision) => (/^r?\d{1,15}$/.test(revision) ? Number(revision.replace("r", "")) : NaN);
  const isNumber = (revision) => !Number.isNaN(asNumber(revision));
  const isNumbered = 2 * revisions.filter(isNumber).length > revisions.length && [from || "0", to || "0"].every(isNumber);
  const order = new Map(revisions.map((revision, at) => [revision, isNumbered ? asNumber(revision) : at]));
  const position = (end) => (isNumbered ? asNumber(end) : order.get(order.has(end) ? end : revisions.find((one) => one.startsWith(end))));
  const ends = [from ? position(from) : -Infinity, to ? position(to) : Infinity];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  return (column) => {
    const at = order.get(column.revision?.toLowerCase());
    return at >= low && at <= high;
  };
}

function flakeFilters(history) {
  const distinct = (values) => [...new Set(values)].filter((value) => value && typeof value === "string").sort();
  const { columns } = history;
  // One value is a choice too, if some runs lack it.
  const choice = (key, label, values) =>
    selectControl(key, label, distinct(values), { fewest: values.every(Boolean) ? 2 : 1 });
  const labels = distinct(columns.flatMap((column) => Object.keys(column.labels)));
  const counts = (address) => scopeOf(history, address).counts;
  const used = new Set(Object.values(history.tests.marks).flat());
  const marks = Object.fromEntries(Object.entries(MARKS).filter(([mark]) => used.has(mark)));
  return filterBar(
    searchControl("q", "Search tests by name", "Search tests"),
    chipsControl("status", "Status", STATUSES, counts),
    used.size > 0 && chipsControl("marked", "Hunt and quarantine", marks, counts),
    choice("suite", "Suite", [...history.suites.keys()]),
    choice("branch", "Branch", columns.map((column) => column.branch)),
    labels.map((name) => choice(LABEL_KEY + name, name, columns.map((column) => column.labels[name]))),
    columns.some((column) => column.revision) && searchControl("revisions", "Revision range", "Revisions: A..B"),
  );
}

function nothingMatches() {
  return emptyState("Nothing matches", "No test has a result under these filters. ", el("a", { href: "#" }, "Clear them"));
}
