// @ts-check
// The score, and what has changed since another session.

import { changing } from "../../../pages/assets/address.js";
import { badge, el } from "../../../pages/assets/dom.js";
import { counted, figure } from "../../../pages/assets/words.js";
import { scopeOf } from "./scope.js";
import { percent, VERDICTS } from "./scores.js";
import { sessionName } from "./session.js";

/** @import { Address, Changes } from "../../../pages/assets/address.js" */
/** @import { Counts, Tally } from "./scores.js" */
/** @import { Base, Session } from "./session.js" */

/** @param {Session} session @param {Address} address */
export function scoreCard(session, address) {
  const { tally, changes } = scopeOf(session, address);
  const { base, isPartial } = session.index;
  const isNarrowed = Boolean(address.path || address.operator);
  const score = isNarrowed ? { title: "Score under these filters", text: percent(tally.score), basis: "" } : session.index.score;
  const noneOpen = isPartial || isNarrowed ? "None of these mutations is open" : "No mutation is left open";
  return el(
    "section.card.score-card",
    el("h3", score.title),
    el(".headline", el("span.big", score.text ?? "–"), !isNarrowed && pointsBadge(base?.points), el("span.muted", score.basis || basisOf(tally))),
    verdictBar(tally),
    el("p", tally.open > 0 ? listLink({ view: "findings" }, `${counted(tally.open, "open mutation")} to look at`) : tally.total > 0 && noneOpen),
    base && changesSince(base, changes),
  );
}

/** @param {number | null | undefined} points */
function pointsBadge(points) {
  if (!points) return null;
  return badge({ tone: points > 0 ? "good" : "bad", sign: points > 0 ? "↑" : "↓", word: `${Math.abs(points).toFixed(1)} points` });
}

/** @param {Tally} tally */
function basisOf({ counts, caught, alive }) {
  const leftOut = ["accepted", "inconclusive"].filter((name) => counts[name]).map((name) => `${figure(counts[name])} ${name}`);
  return `${figure(caught)} caught of ${figure(caught + alive)}${leftOut.length ? `, ${leftOut.join(" and ")} left out` : ""}`;
}

/** @param {Tally} tally */
function verdictBar({ caught, counts: { accepted, inconclusive, unreached, survived } }) {
  const parts = Object.entries({ killed: caught, accepted, inconclusive, unreached, survived });
  const segments = parts.map(([name, count]) => count > 0 && el(`span.${VERDICTS[name].tone}`, { style: { flex: count } }));
  return el(".verdict-bar", { "aria-hidden": true }, segments);
}

/** @param {Base} base @param {Counts} changes */
function changesSince({ stamp, points }, changes) {
  return el(
    "p",
    el("span.muted", { title: stamp.id }, `Since the run of ${sessionName(stamp)}`, points === null && ", whose score is for other mutations", ": "),
    changes.new ? listLink({ since: "new" }, `${figure(changes.new)} newly open`) : "none newly open",
    changes.caught > 0 && [", ", listLink({ since: "caught" }, `${figure(changes.caught)} newly caught`)],
  );
}

/** @param {Changes} changes @param {string} text */
function listLink(changes, text) {
  return el("a", changing({ view: "mutations", sort: null, verdict: null, since: null, ...changes }), text);
}
