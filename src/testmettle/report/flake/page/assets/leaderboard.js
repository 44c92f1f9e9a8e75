// Every test's figures under the filters, those that fail most first.

/** GitLabViz's classes, which go by the pass rate alone. */
function passRateClass({ runs, failed }) {
  const passed = runs - failed;
  if (!runs) return "";
  if (passed >= 19 * failed) return "95% or more";
  return passed >= failed ? "intermittent" : passed ? "mostly fails" : "always fails an attempt";
}

function failureRate({ runs, failed }) {
  return runs ? failed / runs : null;
}

function leaderboardView(history, address) {
  const { tests, columns, mask } = scopeOf(history, address);
  if (!tests.length) return el(".view", nothingMatches());
  const { median, turnedRed, alone, status, name } = history.tests;
  const withSuite = history.suites.size > 1 && !address.suite;
  const count = (title, hint, value) => ({
    title,
    hint,
    width: "84px",
    numeric: true,
    wide: true,
    key: value,
    cell: (item) => (value(item) ? figure(value(item)) : el("span.muted", value(item) ?? "–")),
  });
  const lastFailure = (item) => (item.lastFailure === null ? null : history.columns[item.lastFailure].time);
  const table = virtualTable({
    items: tests.map((test) => history.tally(test, mask)),
    address,
    sortedBy: "failure-rate",
    label: "Tests",
    link: ({ test }) => ({ ...selecting({ test: history.idOf(test) }), title: history.idOf(test) }),
    columns: [
      { title: "Status", width: "var(--status-width)", key: ({ test }) => status[test], ascending: true, cell: ({ test }) => history.statusBadge(test) },
      { title: "Test", width: "minmax(0, 1fr)", key: ({ test }) => name[test], ascending: true, cell: ({ test }) => testName(history, test, { withSuite }) },
      { title: "Latest", width: "144px", numeric: true, wide: true, cell: ({ test }) => resultStrip(history, test, columns, 12) },
      {
        title: "Failure rate",
        hint: "The share of these runs in which any attempt failed",
        width: "var(--rate-width)",
        numeric: true,
        key: failureRate,
        cell: (item) => [percent(failureRate(item)), meter(failureRate(item) ?? 0, "bad")],
      },
      { title: "Failed", width: "76px", numeric: true, wide: true, key: (item) => item.failed, cell: (item) => [figure(item.failed), el("span.muted", `/${figure(item.runs)}`)] },
      count("On retry", "Runs in which it passed only on a retry", (item) => item.retried),
      count("Turned red", "Recent runs, whatever the filters, in which nothing else failed", ({ test }) => turnedRed[test]),
      history.hasMatrix && count("Sole catches", "Mutations that no other test catches", ({ test }) => alone[test]),
      median.some((taken) => taken !== null) && { title: "Duration", hint: "The median", width: "76px", numeric: true, wide: true, key: ({ test }) => median[test], cell: ({ test }) => duration(median[test]) },
      { title: "Last failure", width: "88px", numeric: true, wide: true, key: lastFailure, cell: (item) => (lastFailure(item) ? shortDay(lastFailure(item)) : "–") },
    ].filter(Boolean),
  });
  const caption = el("p.caption", `${counted(tests.length, "test")}. A status comes from the whole history; rates follow the filters.`);
  return Object.assign(el(".view", table, caption), { draw: table.draw });
}
