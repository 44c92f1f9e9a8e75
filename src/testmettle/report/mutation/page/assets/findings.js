// @ts-check
// The findings in the terminal's order: those most worth a test first.

import { selecting } from "../../../pages/assets/address.js";
import { badge, el, emptyState } from "../../../pages/assets/dom.js";
import { virtualList } from "../../../pages/assets/list.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { withCode } from "../../../pages/assets/prose.js";
import { counted } from "../../../pages/assets/words.js";
import { briefEdit } from "./diffs.js";
import { changeTag, pathLabel } from "./labels.js";
import { nothingMatches, scopeOf, SHOWN } from "./scope.js";
import { VERDICTS } from "./scores.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Session } from "./session.js" */

/** From `build.py`. The first mutation is the most telling. @typedef {{ mutations: number[], lines?: string, explanation?: string, minor?: string }} Finding */

const ROW_HEIGHT = 72;

/** @returns {Promise<Finding[]>} */
export function loadFindings() {
  return loadPart("findings");
}

/** @param {Session} session @param {Address} address */
export async function findingsView(session, address) {
  const { marks, mutations } = scopeOf(session, address);
  if (!mutations.length) return el(".view", nothingMatches(session, address));
  const findings = (await loadFindings()).flatMap((finding) => {
    const shown = finding.mutations.filter((number) => marks[number] === SHOWN);
    if (shown.length === finding.mutations.length) return finding;
    return shown.length ? { mutations: shown, minor: finding.minor } : [];
  });
  if (!findings.length) return el(".view", emptyState("No findings", "None of these mutations is open."));
  const list = virtualList({
    count: findings.length,
    height: ROW_HEIGHT,
    head: null,
    label: "Findings",
    row: (/** @type {number} */ at) => findingRow(session, findings[at]),
    load: (/** @type {number} */ first, /** @type {number} */ last) => session.details.load(findings.slice(first, last).map((one) => one.mutations[0])),
  });
  const select = async (/** @type {Address} */ { mutation }) => {
    const number = await session.find(mutation);
    const row = findings.findIndex((finding) => finding.mutations.includes(number));
    if (row >= 0) await list.reveal(row);
  };
  const caption = el("p.caption", `${counted(findings.length, "finding")}, the most worth a test first. One test often settles all of a finding's mutations.`);
  return Object.assign(el(".view", list, caption), { draw: list.draw, select });
}

/** @param {Session} session @param {Finding} finding */
function findingRow(session, { mutations: [lead, ...others], lines, explanation, minor }) {
  const detail = session.details.at(lead);
  const tags = [
    changeTag(session, lead),
    detail.observation?.suggestion && el("span.tag.good", "test suggested"),
    minor && el("span.tag.plain", { title: `Ranked last: ${minor}` }, "minor"),
  ];
  const more = others.length > 0 && el("span.muted", ` · ${counted(others.length + 1, "mutation")}`);
  return el(
    "a.row.finding",
    selecting({ mutation: detail.id }),
    badge(VERDICTS[session.verdictOf(lead)]),
    el("span.cell", tags, pathLabel(session.fileOf(lead).path, lines ?? detail.line), more),
    el("span.cell", briefEdit(detail.diff)),
    el("span.cell.advice", withCode(explanation ?? detail.explanation)),
  );
}
