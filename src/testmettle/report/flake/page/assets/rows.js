// @ts-check
// What every list shows of a test: its name, its latest results and its failure rate.

import { el } from "../../../pages/assets/dom.js";
import { MARKS } from "./history.js";
import { runSummary } from "./runs.js";

/** @import { Column, FlakeHistory, Tally } from "./history.js" */

/** The name first, since the end of a line is what gets cut off. @param {FlakeHistory} history @param {number} test */
export function testName(history, test) {
  const suite = history.tests.suites.length > 1 && history.suiteOf(test);
  const place = [suite, history.moduleOf(test)].filter(Boolean).join(" · ");
  const marks = history.marksOf(test).map((mark) => MARKS[mark]);
  return [
    marks.map(({ tone, sign, word }) => el(`span.tag.${tone}`, { title: word, role: "img", "aria-label": word }, sign)),
    el("span.test-name", history.tests.name[test]),
    place && el("span.muted", ` ${place}`),
  ];
}

/**
 * A test's latest results, oldest first.
 * @param {FlakeHistory} history
 * @param {number} test
 * @param {Column[]} columns
 * @param {number} most
 * @param {(column: Column) => object} [link] Gives the attributes that make a result a link.
 */
export function resultStrip(history, test, columns, most, link) {
  const latest = [];
  for (let at = columns.length - 1; at >= 0 && latest.length < most; at--) {
    if (history.code(test, columns[at].place)) latest.unshift(columns[at]);
  }
  const mark = (/** @type {Column} */ column) => {
    const { mark: kind, word } = history.outcome(test, column.place);
    if (!link) return el(`span.mark.${kind}`);
    const title = `${word}: ${runSummary(column)}`;
    return el(`a.mark.${kind}`, { ...link(column), title, "aria-label": title });
  };
  return el("span.strip", latest.map(mark));
}

/** @param {Tally} tally */
export function failureRate({ runs, failed }) {
  return runs ? failed / runs : null;
}

/** Never rounds to 0% or 100% what is not exactly that. @param {Tally} tally */
export function failureRateText(tally) {
  const rate = failureRate(tally);
  if (rate === null) return "–";
  if (rate === 0 || rate === 1) return `${100 * rate}%`;
  return `${Math.min(99.9, Math.max(0.1, 100 * rate)).toFixed(1)}%`;
}
