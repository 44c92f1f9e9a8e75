// @ts-check
// A card for each suite: its days without a failure, and how its latest run in each context went.

import { badge, el } from "../../../pages/assets/dom.js";
import { sortBy } from "../../../pages/assets/table.js";
import { counted, DAY, figure, shortDay } from "../../../pages/assets/words.js";
import { FAIL_BIT, hasBit, OUTCOMES, PASS_BIT } from "./history.js";
import { labelsText, runSummary } from "./runs.js";
import { scopeOf } from "./scope.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Column, FlakeHistory, Suite } from "./history.js" */
/** @typedef {{ name: string, suite: Suite, newestFirst: Column[], failure: Column | undefined }} Card */

const CARDS = 6;
const CONTEXTS_ON_A_CARD = 4;

/** Suites that failed last come first. @param {FlakeHistory} history @param {Address} address */
export function suiteCards(history, address) {
  const runs = sortBy(scopeOf(history, address).runs, (column) => column.time ?? 0, true).reverse();
  /** @type {Card[]} */
  const cards = [];
  for (const [name, suite] of history.suites) {
    if (address.suite && name !== address.suite) continue;
    const newestFirst = runs.filter(({ place }) => hasBit(suite.appears, place));
    const failure = newestFirst.find(({ place }) => hasBit(suite.fails, place));
    if (newestFirst.length) cards.push({ name, suite, newestFirst, failure });
  }
  const shown = sortBy(cards, ({ failure }) => (failure ? (failure.time ?? 0) : null), false).slice(0, CARDS);
  const more = cards.length > CARDS && el("p.caption", `and ${counted(cards.length - CARDS, "more suite")}`);
  return el(".suite-cards", shown.map((card) => suiteCard(history, card)), more);
}

/** @param {FlakeHistory} history @param {Card} card */
function suiteCard(history, card) {
  const days = daysWithoutFailure(history, card);
  const contexts = latestByContext(card);
  const title = card.name || (history.suites.size > 1 ? "other tests" : "any test");
  const more = contexts.length > CONTEXTS_ON_A_CARD && el("span.caption", `+${contexts.length - CONTEXTS_ON_A_CARD}`);
  return el(
    `.card.suite-card.${card.failure && !days ? "bad" : "good"}`,
    el(".days", figure(days)),
    el(".about", el("span.muted", `${days === 1 ? "day" : "days"} without a failure in `), el("b", title)),
    el(".badges", contexts.slice(0, CONTEXTS_ON_A_CARD).map((column) => result(history, card, column)), more),
  );
}

/**
 * Counted up to the time of the data, not of reading. A suite whose newest pipeline failed has none, however long ago.
 * @param {FlakeHistory} history
 * @param {Card} card
 */
function daysWithoutFailure(history, { newestFirst, failure }) {
  if (failure?.group === newestFirst[0].group) return 0;
  const since = (failure ?? newestFirst[newestFirst.length - 1]).time ?? 0;
  return Math.max(0, Math.floor((history.asOf - since) / DAY));
}

/** The latest run in each context that is still in use, failing ones first. @param {Card} card */
function latestByContext({ suite, newestFirst }) {
  /** @type {Map<string, Column>} */
  const latest = new Map();
  for (const column of newestFirst) {
    const context = labelsText(column.labels);
    if (!latest.has(context) && (column.isRecent || !newestFirst[0].isRecent)) latest.set(context, column);
  }
  return sortBy([...latest.values()], ({ place, labels }) => `${hasBit(suite.fails, place) ? 0 : 1}${labelsText(labels)}`, true);
}

/** @param {FlakeHistory} history @param {Card} card @param {Column} column */
function result(history, { suite, newestFirst }, column) {
  let [passed, ran] = [0, 0];
  for (const test of suite.tests) {
    const code = history.code(test, column.place) & (PASS_BIT | FAIL_BIT);
    if (code === PASS_BIT) passed++;
    if (code) ran++;
  }
  const { tone, sign } = OUTCOMES[!ran ? 0 : passed < ran ? FAIL_BIT : PASS_BIT];
  const context = Object.values(column.labels).join(" ");
  const { time = 0 } = column;
  const date = (newestFirst[0].time ?? 0) - time > DAY && `on ${shortDay(time)}`;
  const word = [context, `${figure(passed)}/${figure(ran)}`, !context && "passed", date].filter(Boolean).join(" ");
  return el("span", { title: `Passed at the first attempt in ${runSummary(column)}` }, badge({ tone, sign, word }));
}
