// @ts-check
// The panel for one mutation: its edit, why it lived, and the test that would catch it.

import { changing, selecting, without } from "../../../pages/assets/address.js";
import { badge, el, section } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { notHere, withCode } from "../../../pages/assets/prose.js";
import { counted, figure, STATUSES } from "../../../pages/assets/words.js";
import { diffBlock } from "./diffs.js";
import { loadFindings } from "./findings.js";
import { mutationEntry, testLabel } from "./labels.js";
import { FILTER_KEYS, scopeOf, SHOWN } from "./scope.js";
import { OPEN, VERDICTS } from "./scores.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Session } from "./session.js" */
/** @import { Test } from "./tests.js" */

// These come from `details.py`.
/** @typedef {{ kind: string, path: string, line: number, test: string, code: string, imports: string[] }} Suggestion */
/** @typedef {{ sentences: string[], suggestion: Suggestion | null, excuse: string }} Observation */
/** @typedef {{ test: string, runs_with: number, failures_with: number, runs_without: number, failures_without: number, confirmed: boolean }} Control */

/**
 * @typedef {object} Detail
 * @property {string} id
 * @property {string} subject
 * @property {string} verdict As it was, accepted or not.
 * @property {number} [line]
 * @property {string[] | undefined} diff
 * @property {number | undefined} diffLine
 * @property {string} [explanation]
 * @property {string} [accepted]
 * @property {number[]} [tests]
 * @property {number} [testCount]
 * @property {Control[]} [controls]
 * @property {string[]} [mishaps]
 * @property {string} [output]
 * @property {Observation} [observation]
 */

const TESTS_UNFOLDED = 5;
const OTHERS_LISTED = 20;

/** @param {Session} session @param {Address} address */
export async function mutationDetail(session, address) {
  if (!address.mutation) return null;
  const number = await session.find(address.mutation);
  if (number < 0) return notHere("mutation", address.mutation);
  const [tests, findings] = await Promise.all([loadPart("tests"), loadFindings()]);
  const finding = findings.find(({ mutations }) => mutations.includes(number));
  const others = finding?.mutations.filter((other) => other !== number) ?? [];
  await session.details.load([number, ...others.slice(0, OTHERS_LISTED)]);
  /** @type {Detail} */
  const detail = session.details.at(number);
  const verdict = session.verdictOf(number);
  return [
    title(session, address, number, detail),
    diffBlock(detail),
    detail.explanation && el(`p.note.${VERDICTS[verdict].tone}`, withCode(detail.explanation)),
    finding?.minor && el("p.muted", withCode(`Ranked last: ${finding.minor}.`)),
    detail.accepted && section("Accepted because", el("p", detail.accepted)),
    detail.mishaps?.map((sentence) => el("p", sentence)),
    detail.observation && observed(detail.observation),
    testsOfMutation(session, detail, tests),
    others.length > 0 && sameFinding(session, others),
    detail.controls && section("Tests that also fail unmutated", detail.controls.map(controlSentence)),
    detail.output && section("What the tests said", el("pre.block", detail.output)),
    session.index.isOurs && section("In a terminal", el("pre.block", commandsFor(detail.id, verdict))),
  ];
}

/** @param {Session} session @param {Address} address @param {number} number @param {Detail} detail */
function title(session, address, number, { subject, line, verdict, accepted }) {
  const { path } = session.fileOf(number);
  const [operator, change] = [session.operatorOf(number), session.changeOf(number)];
  const hidingFilters = scopeOf(session, address).marks[number] === SHOWN ? [] : FILTER_KEYS;
  const inSource = changing({ ...without(["sort", "test", ...hidingFilters]), view: "source", file: path });
  return el(
    ".title",
    el("h2", subject.split(/(?<=[.:])/).map((part) => [part, el("wbr")])),
    el("p", el("a", inSource, path, line && `:${line}`), operator && el("span.muted", ` · ${operator}`)),
    el(".badges", badge(VERDICTS[verdict]), accepted && badge(VERDICTS.accepted), change && badge(change)),
  );
}

/** @param {Observation} observation */
function observed({ sentences, suggestion, excuse }) {
  return [
    suggestion ? suggested(suggestion) : excuse && section("No test is suggested", el("p", withCode(excuse))),
    section("What the tests saw", sentences.map((sentence) => el("p", withCode(sentence)))),
  ];
}

/** @param {Suggestion} suggestion */
function suggested({ kind, path, line, test, code, imports }) {
  const what = kind === "test" ? "Add this test" : ["Add this to ", el("code", test)];
  return section(
    `Suggested ${kind}`,
    el("p", what, ", after ", el("code", `${path}:${line}`), ". It passes, and fails with this mutation."),
    el("pre.block.suggestion", imports.length > 0 && `${imports.join("\n")}\n\n`, code),
  );
}

/** @param {Session} session @param {number[]} others */
function sameFinding(session, others) {
  return section(
    "Also in this finding",
    el("ul.plain-list", others.slice(0, OTHERS_LISTED).map((number) => mutationEntry(session, number))),
    others.length > OTHERS_LISTED && el("p.caption", `and ${figure(others.length - OTHERS_LISTED)} more`),
  );
}

/** @param {string} id @param {string} verdict */
function commandsFor(id, verdict) {
  const commands = [
    `mettle show ${id}`,
    verdict === "survived" && `mettle suggest ${id}`,
    `mettle run ${id}`,
    OPEN.includes(verdict) && `mettle accept ${id} --reason '…'`,
  ];
  return commands.filter(Boolean).join("\n");
}

/** @param {Control} control */
function controlSentence({ test, runs_with, failures_with, runs_without, failures_without, confirmed }) {
  const counts = `failed ${failures_with} of ${counted(runs_with, "run")} with the mutation, and ${failures_without} of ${runs_without} without`;
  return el("p", el("code", test), ` ${counts}, which ${confirmed ? "counts" : "does not count"} as a catch.`);
}

/** @param {Session} session @param {Detail} detail @param {Test[]} tests */
function testsOfMutation(session, detail, tests) {
  const { tests: named = [], testCount = 0 } = detail;
  if (!named.length) return null;
  const entry = (/** @type {Test} */ { id, status }) =>
    el("li", el("a", { ...selecting({ test: id }), title: id }, testLabel(session, id)), status && status !== "stable" && [" ", badge(STATUSES[status])]);
  const list = (/** @type {number[]} */ numbers) => el("ul.plain-list", numbers.map((test) => entry(tests[test])));
  const unnamed = testCount > named.length && el("p.caption", `and ${figure(testCount - named.length)} more`);
  const rest = el("details", el("summary", `${figure(testCount - TESTS_UNFOLDED)} more`), list(named.slice(TESTS_UNFOLDED)), unnamed);
  return section(testsTitle(session, detail), list(named.slice(0, TESTS_UNFOLDED)), testCount > TESTS_UNFOLDED && rest);
}

/** Tests that never finished have missed nothing. @param {Session} session @param {Detail} detail */
function testsTitle({ index }, { verdict, mishaps, testCount = 0 }) {
  const all = counted(testCount, "test");
  if (!OPEN.includes(verdict)) return index.hasMatrix ? `Caught by ${all}` : "Caught by";
  if (verdict === "inconclusive" || mishaps) return `Run by ${all}`;
  return index.hasJournal ? `Missed by ${all}` : `Missed by the ${all} of its subject`;
}
