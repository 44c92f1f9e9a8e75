// Every test's figures under the filters, those that fail most first.

import { selecting } from "../../../pages/assets/address.js";
import { el, meter } from "../../../pages/assets/dom.js";
import { virtualTable } from "../../../pages/assets/table.js";
import { counted, duration, figure, shortDay } from "../../../pages/assets/words.js";
import { failureRate, failureRateText, resultStrip, testName } from "./rows.js";
import { nothingMatches, scopeOf } from "./scope.js";

export function leaderboardView(history, address) {
  const { tests, columns, mask } = scopeOf(history, address);
  if (!tests.length) return el(".view", nothingMatches(history, address));
  const { median, turnedRed, ciSeconds, alone, status, name } = history.tests;
  const count = (title, hint, value) => ({
    title,
    hint,
    width: "84px",
    numeric: true,
    widest: true,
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
      { title: "Test", width: "minmax(0, 1fr)", key: ({ test }) => name[test], ascending: true, cell: ({ test }) => testName(history, test) },
      { title: "Latest", width: "144px", numeric: true, wide: true, cell: ({ test }) => resultStrip(history, test, columns, 12) },
      {
        title: "Failure rate",
        hint: "The share of these runs in which any attempt failed",
        width: "var(--rate-width)",
        numeric: true,
        key: failureRate,
        cell: (item) => [failureRateText(item), meter(failureRate(item) ?? 0, "bad")],
      },
      { title: "Failed", width: "76px", numeric: true, wide: true, key: (item) => item.failed, cell: (item) => [figure(item.failed), el("span.muted", `/${figure(item.runs)}`)] },
      count("On retry", "Runs in which it passed only on a retry", (item) => item.retried),
      count("Turned red", "Recent runs, whatever the filters, in which nothing else failed", ({ test }) => turnedRed[test]),
      ciSeconds.some(Boolean) && { title: "CI time", hint: "What its recent failures cost, whatever the filters", width: "64px", numeric: true, wide: true, key: ({ test }) => ciSeconds[test], cell: ({ test }) => duration(1000 * ciSeconds[test] || null) },
      history.hasMatrix && count("Sole catches", "Mutations that no other test catches", ({ test }) => alone[test]),
      median.some((taken) => taken !== null) && { title: "Duration", hint: "The median", width: "76px", numeric: true, widest: true, key: ({ test }) => median[test], cell: ({ test }) => duration(median[test]) },
      { title: "Last failure", width: "88px", numeric: true, widest: true, key: lastFailure, cell: (item) => (lastFailure(item) ? shortDay(lastFailure(item)) : "–") },
    ].filter(Boolean),
  });
  const caption = el("p.caption", `${counted(tests.length, "test")}. A status comes from the whole history; rates follow the filters.`);
  return Object.assign(el(".view", table, caption), { draw: table.draw });
}
