// @ts-check
// The first view: the score, its trend, and the files.

import { el, meter } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { virtualTable } from "../../../pages/assets/table.js";
import { figure } from "../../../pages/assets/words.js";
import { pathLabel, sourceAddress } from "./labels.js";
import { nothingMatches, scopeOf, subjectsOf } from "./scope.js";
import { scoreCard } from "./score-card.js";
import { percent, scoreTone } from "./scores.js";
import { mapCard } from "./treemap.js";
import { trendCard } from "./trend.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Tally } from "./scores.js" */
/** @import { File, Session } from "./session.js" */
/** @typedef {{ file: File, tally: Tally, name?: string, line?: number | null }} Scored A file, or one of its subjects. */

const FEW_FILES = 30; // With no more than these, there is room for their subjects.

/** @param {Session} session @param {Address} address */
export async function overviewView(session, address) {
  const scope = scopeOf(session, address);
  const { files } = scope;
  const top = el(".overview-top", scoreCard(session, address), trendCard(session));
  if (!files.length) return el(".view.scrolls", top, nothingMatches(session, address));
  const all = files.length <= FEW_FILES ? await loadPart("subjects") : null;
  const split = all ? files.map((one) => ({ ...one, subjects: subjectsOf(session, scope, one.file, all) })) : null;
  const map = mapCard(split ?? files);
  const tables = [scoreTable("File", files, address)];
  if (split) tables.push(scoreTable("Subject", split.flatMap((one) => one.subjects), address));
  const view = el(".view.scrolls", top, el(".overview-files", map, el(".overview-tables", tables)));
  return Object.assign(view, { draw: () => Promise.all([map, ...tables].map((part) => part.draw())) });
}

/** @param {string} title @param {Scored[]} items @param {Address} address */
function scoreTable(title, items, address) {
  /** @param {string} title @param {string} hint @param {(item: Scored) => number} key */
  const count = (title, hint, key) => ({ title, hint, width: "56px", numeric: true, key, cell: (/** @type {Scored} */ item) => figure(key(item)) });
  const label = (/** @type {Scored} */ { file, name }) =>
    name ? [el("span.file-name", name), el("span.muted", ` ${file.path.split("/").at(-1)}`)] : pathLabel(file.path);
  return virtualTable({
    items,
    address,
    sortedBy: "open",
    label: `${title}s`,
    link: (item) => ({ href: sourceAddress(item), title: item.file.path }),
    columns: [
      { title, width: "minmax(0, 1fr)", key: ({ file, name }) => name ?? file.path, ascending: true, cell: label },
      count("Open", "Alive or inconclusive, and not accepted", ({ tally }) => tally.open),
      count("Total", "Mutations", ({ tally }) => tally.total),
      {
        title: "Score",
        width: "var(--score-width)",
        numeric: true,
        ascending: true,
        key: ({ tally }) => tally.score,
        cell: ({ tally }) => [percent(tally.score), meter(tally.score ?? 0, scoreTone(tally.score))],
      },
    ],
  });
}
