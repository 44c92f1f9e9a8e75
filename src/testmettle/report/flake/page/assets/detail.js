// @ts-check
// The panel for one test: its status with the evidence, and all else that is known of it.

import { selecting } from "../../../pages/assets/address.js";
import { badge, el, facts, section } from "../../../pages/assets/dom.js";
import { notHere, withCode } from "../../../pages/assets/prose.js";
import { counted, duration, figure, shortDay, STATUSES } from "../../../pages/assets/words.js";
import { MARKS } from "./history.js";
import { messageDetail, messageKinds } from "./messages.js";
import { resultStrip, testName } from "./rows.js";
import { columnIn, columnKeys, labelsText, runFacts, shortRevision } from "./runs.js";
import { filtersIn, scopeOf } from "./scope.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { State } from "../../../pages/assets/words.js" */
/** @import { Column, FlakeHistory, Tally } from "./history.js" */
/** @import { Kind } from "./messages.js" */

// These come from `details.py` and `notes.py`. Runs are given by their columns' places.
/** @typedef {{ failed: number, passed: number }} Pair */
/** @typedef {{ firstBad: number | null, lastGood: number | null, where: string, failedRuns: number }} Regression */
/** @typedef {{ reason: string, regressions: Regression[], proofs: Pair[], missingLabel: Pair | null }} Evidence */
/** @typedef {{ lately: string | null, contexts: string[], tiedTo: string }} Rates */
/** @typedef {{ median: number, isOfPasses: boolean, longest: number, hasLongestFailed: boolean, latest: number[], failed: number[] }} Durations */
/** @typedef {{ cause: string, sentence: string, command: string, time: number }} Finding */
/** @typedef {{ stage: string, expires: string, reason: string, owner?: string, labels: Record<string, string>, pattern?: string }} Quarantine */
/** @typedef {{ catches: number, sentence: string, places: string[] }} Protection */

/**
 * @typedef {object} Detail
 * @property {Evidence} [evidence] Only of a test that has failed, as are the rates.
 * @property {Rates} [rates]
 * @property {Durations} [durations]
 * @property {Finding[]} [findings]
 * @property {Quarantine[]} [quarantine]
 * @property {Protection} [protection]
 * @property {number} [rarerMessages]
 */

const RESULTS_SHOWN = 75;
const COMPANIONS_SHOWN = 20;

/** @type {Record<string, State>} */
const QUARANTINE_STAGES = {
  active: { tone: "plain", sign: "Q", word: "active" },
  expiring: { tone: "warn", sign: "Q", word: "expires soon" },
  expired: { tone: "bad", sign: "Q!", word: "expired" },
};

/** @param {FlakeHistory} history @param {Address} address */
export async function flakeDetail(history, address) {
  if (address.message) return messageDetail(history, address, address.message);
  if (address.test) {
    const test = history.find(address.test);
    return test < 0 ? notHere("test", address.test) : testDetail(history, address, test);
  }
  if (!address.run) return null;
  const column = columnIn(history, address, -1);
  return column ? [el(".title", el("h2", "One run")), runFacts(column, address)] : notHere("run", address.run);
}

/** @param {FlakeHistory} history @param {Address} address @param {number} test */
async function testDetail(history, address, test) {
  const messagesIn = (/** @type {Column[]} */ columns) => messageKinds((one) => one === test, history.maskOf(columns));
  const [kinds] = await Promise.all([messagesIn(history.columns), history.details.load([test])]);
  /** @type {Detail} */
  const detail = history.details.at(test);
  const [id, name] = [history.idOf(test), history.tests.name[test]];
  const owners = history.ownersOf(test);
  const chosen = columnIn(history, address, test);
  const { columns, mask } = scopeOf(history, address);
  const strip = resultStrip(history, test, columns, RESULTS_SHOWN, (column) => selecting({ test: id, ...columnKeys(column) }));
  return [
    el(
      ".title",
      el("h2", name),
      id !== name && el("code.muted", id),
      el(".badges", history.statusBadge(test), history.marksOf(test).map((mark) => badge(MARKS[mark]))),
      owners.length > 0 && el("p.muted", `Owned by ${owners.join(", ")}`),
    ),
    chosen && chosenRun(history.outcome(test, chosen.place), runFacts(chosen, address), await messagesIn([chosen])),
    evidenceSection(history, test, detail),
    companions(history, test),
    detail.findings && section("Cause found by a hunt", detail.findings.map(finding)),
    detail.quarantine && section("Quarantine", detail.quarantine.map(quarantineEntry)),
    detail.protection && protection(detail.protection),
    strip.firstChild && section("Latest results, oldest first", strip, rateFacts(history, history.tally(test, mask), detail, address)),
    kinds.length > 0 && failureMessages(kinds, detail),
    detail.durations && detail.durations.longest > 0 && durationSection(detail.durations),
    otherSuites(history, test),
  ];
}

/** @param {State} outcome @param {HTMLElement} about @param {Kind[]} kinds */
function chosenRun(outcome, about, kinds) {
  return el(
    "section.chosen-run",
    el(".badges", el("h3", "In this run"), badge(outcome)),
    about,
    kinds.map(({ latest }) => [
      !latest.isOwn && el("p.caption", "Its message was like this later one, but for numbers and ids:"),
      el("pre.block", latest.text),
    ]),
  );
}

/** @param {FlakeHistory} history @param {number} test @param {Detail} detail */
function evidenceSection(history, test, { evidence, rates }) {
  if (history.statusOf(test) === "unrecorded") return el("p.muted", "The history has no run of this test.");
  const note = `p.note.${STATUSES[history.statusOf(test)].tone}`;
  if (!evidence) return section("Evidence", el(note, "It has never failed."));

  const { columns } = history;
  /** @type {(place: number, text: unknown) => HTMLElement} */
  const link = (place, text) => el("a", selecting({ test: history.idOf(test), ...columnKeys(columns[place]) }), text);
  const run = (/** @type {number} */ place) => link(place, columns[place].id);
  const commit = (/** @type {number} */ place) => link(place, el("code", shortRevision(columns[place].revision)));
  const pair = (/** @type {Pair} */ { failed, passed }) => {
    const { revision, dirty, labels } = columns[failed];
    return [
      failed === passed ? ["Failed and passed within run ", run(failed)] : ["Failed in run ", run(failed), " and passed in run ", run(passed)],
      revision && !dirty && [" at ", el("code", shortRevision(revision))],
      labelsText(labels) && ` with ${labelsText(labels)}`,
      ".",
    ];
  };
  const regression = (/** @type {Regression} */ { firstBad, lastGood, where, failedRuns }) =>
    facts(
      ["First bad commit", firstBad !== null && commit(firstBad)],
      ["Last good commit", lastGood === null ? "No earlier pass is on record." : commit(lastGood)],
      ["Where", where],
      ["Failed runs", figure(failedRuns)],
    );
  return section(
    "Evidence",
    el(note, `${capitalised(evidence.reason)}.`, !rates?.lately && " It has not run lately."),
    evidence.regressions.map(regression),
    evidence.proofs.map((proof) => el("p", pair(proof))),
    evidence.missingLabel && el("p", pair(evidence.missingLabel), " No label tells those jobs apart, so that proves no flakiness."),
  );
}

/** @param {FlakeHistory} history @param {number} test */
function companions(history, test) {
  const group = history.groups.find(({ tests }) => tests.includes(test));
  if (!group) return null;
  const others = group.tests.filter((other) => other !== test);
  const entry = (/** @type {number} */ other) => el("li", el("a", selecting({ test: history.idOf(other) }), testName(history, other)));
  return section(
    "Fails together with",
    el("ul.plain-list", others.slice(0, COMPANIONS_SHOWN).map(entry)),
    others.length > COMPANIONS_SHOWN && el("p.caption", `and ${figure(others.length - COMPANIONS_SHOWN)} more`),
    el("p.caption", `${capitalised(group.words)}.`),
  );
}

/** @param {string} words */
function capitalised(words) {
  return words[0].toUpperCase() + words.slice(1);
}

/** @param {Finding} finding */
function finding({ cause, sentence, command, time }) {
  return [
    el("p", el("b", cause.replace("_", " ")), `: it ${sentence}.`, time > 0 && el("span.muted", ` Found on ${shortDay(time)}.`)),
    command && el("pre.block", command),
  ];
}

/** @param {Quarantine} entry */
function quarantineEntry({ stage, expires, reason, owner, labels, pattern }) {
  return facts(
    ["Until", el(".badges", expires, badge(QUARANTINE_STAGES[stage]))],
    ["Reason", reason],
    ["Owner", owner],
    ["Only with", labelsText(labels)],
    ["Only for", pattern && el("code", pattern)],
  );
}

/** @param {Protection} protection */
function protection({ catches, sentence, places }) {
  return section(
    "Protection",
    el("p", `It catches ${counted(catches, "mutation")}. ${sentence}`),
    places.length > 0 && el("code.muted", places.join(", ")),
  );
}

/** @param {FlakeHistory} history @param {Tally} tally @param {Detail} detail @param {Address} address */
function rateFacts(history, { test, runs, failed, retried }, { rates }, address) {
  const onRetry = retried > 0 && `, of which ${figure(retried)} passed on retry`;
  const turnedRed = history.tests.turnedRed[test];
  const lately = rates?.lately && [
    capitalised(rates.lately),
    el("p.caption", "Without outages, and on the main branch if it ran there."),
    rates.contexts.map((line) => el("p", line)),
  ];
  return facts(
    [filtersIn(address).length ? "Under the filters" : "In all runs", runs > 0 && [`${figure(failed)} of ${counted(runs, "run")} failed`, onRetry]],
    [`Last ${counted(history.windowDays, "day")}`, lately],
    ["Fails only with", rates?.tiedTo],
    ["Alone turned red", turnedRed > 0 && counted(turnedRed, "run")],
    ["CI time lost", history.tests.ciSeconds[test] > 0 && duration(1000 * history.tests.ciSeconds[test])],
  );
}

/** @param {Kind[]} kinds @param {Detail} detail */
function failureMessages(kinds, { rarerMessages }) {
  return section(
    "Failure messages",
    kinds.map(({ latest, count }) => el(".message", el("span.muted", `${figure(count)} ×`), el("pre.block", latest.text))),
    rarerMessages && el("p.caption", withCode(`and ${counted(rarerMessages, "rarer kind")}, which \`mettle flake show --json\` lists`)),
  );
}

/** @param {Durations} durations */
function durationSection({ median, isOfPasses, longest, hasLongestFailed, latest, failed }) {
  const most = Math.max(1, ...latest);
  const bars = latest.map((taken, at) => {
    const style = { height: `${Math.max(3, (100 * taken) / most)}%` };
    return failed.includes(at) ? el("span.failed", { style, title: `${duration(taken)}, failed` }) : el("span", { style, title: duration(taken) });
  });
  return section(
    "Duration",
    el("p", `Median ${duration(median)}`, isOfPasses && " when it passes", `. Longest ${duration(longest)}`, hasLongestFailed && ", when it failed", "."),
    bars.length > 1 && el(".timings", { role: "img", "aria-label": `The latest ${bars.length} durations` }, bars),
  );
}

/** @param {FlakeHistory} history @param {number} test */
function otherSuites(history, test) {
  const { name, module, suite } = history.tests;
  const others = [...name.keys()].filter((other) => name[other] === name[test] && module[other] === module[test] && suite[other] !== suite[test]);
  const entry = (/** @type {number} */ other) =>
    el("li", history.statusBadge(other), " ", el("a", selecting({ test: history.idOf(other) }), history.suiteOf(other) || "no suite"));
  return others.length > 0 && section("In other suites", el("ul.plain-list", others.map(entry)));
}
