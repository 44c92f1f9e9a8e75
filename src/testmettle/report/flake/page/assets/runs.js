// @ts-check
// A run in words, and its links.

import { el, facts, isWebAddress, outsideLink } from "../../../pages/assets/dom.js";
import { DAY, duration, figure, moment } from "../../../pages/assets/words.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Column, FlakeHistory } from "./history.js" */

const ARTIFACT_DAYS = "30"; // GitLab's default.

/** As the terminal cuts it. */
export function shortRevision(revision = "") {
  return /^[0-9a-f]{40,64}$/.test(revision) ? revision.slice(0, 12) : revision;
}

/** @param {Record<string, string>} labels */
export function labelsText(labels) {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`).join(" ");
}

/** A bundle does not say how long artifacts are kept, so the reader may. @param {Column} column @param {Address} address */
export function hasExpired({ url, artifacts, time = NaN }, address) {
  const days = parseInt(address.keep ?? ARTIFACT_DAYS, 10);
  return Boolean(url || artifacts) && Date.now() / 1000 - time > days * DAY;
}

/** @param {Column} column */
export function runLink(column) {
  return [column.artifacts, column.url].find(isWebAddress);
}

/** @param {Column} column */
export function runSummary(column) {
  const parts = [
    column.pipeline ? `pipeline ${column.pipeline}` : `run ${column.id}`,
    moment(column.time),
    column.branch,
    shortRevision(column.revision),
    labelsText(column.labels),
    column.interrupted && "interrupted",
    column.outage && "outage",
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Column} column @param {Address} address */
export function runFacts(column, address) {
  const expired = hasExpired(column, address) && el("span.muted", "artifacts have probably expired");
  const links = [outsideLink(column.artifacts, "Artifacts"), outsideLink(column.url, "Pipeline"), expired];
  const trouble = [
    column.interrupted && "Interrupted: some tests did not run.",
    column.outage && "An outage: most tests failed, so it counts against none.",
  ];
  return facts(
    ["Run", [column.id, column.pipeline && ` in pipeline ${column.pipeline}`]],
    ["Links", links.some(Boolean) && el(".badges", links)],
    ["When", moment(column.time)],
    ["Revision", column.revision && [el("code", column.revision), column.dirty && " with edits"]],
    ["Branch", column.branch],
    ["Context", labelsText(column.labels)],
    ["Job", [column.job, column.runner && `on ${column.runner}`].filter(Boolean).join(" ")],
    ["Took", column.seconds && duration(1000 * column.seconds)],
    ["Tests", `${figure(column.failed ?? 0)} of ${figure(column.ran ?? 0)} failed`],
    ["Note", trouble.filter(Boolean).join(" ")],
  );
}

/** The keys of the address that name a column. A run has one for each context that it has results in. @param {Column} column */
export function columnKeys(column) {
  return { run: column.id, context: column.sharesRun ? labelsText(column.labels) || "no labels" : null };
}

/**
 * The column that an address names. Without a context, it is the first in which the test has a result.
 * @param {FlakeHistory} history
 * @param {Address} address
 * @param {number} test
 * @returns {Column | undefined}
 */
export function columnIn(history, { run, context }, test) {
  const columns = history.columns.filter((column) => column.id === run);
  const named = columns.find((column) => columnKeys(column).context === context);
  return named ?? columns.find((column) => test >= 0 && history.code(test, column.place)) ?? columns[0];
}
