// @ts-check
// What every list shows of a place, a test and a change.

import { addressWith, selecting } from "../../../pages/assets/address.js";
import { el } from "../../../pages/assets/dom.js";
import { briefEdit } from "./diffs.js";
import { CHANGES } from "./session.js";

/** @import { File, Session } from "./session.js" */

/** The name first, since the end of a line is what gets cut off. @param {string} path @param {string | number} [line] */
export function pathLabel(path, line) {
  const cut = path.lastIndexOf("/") + 1;
  return [el("span.file-name", path.slice(cut), line && `:${line}`), cut > 0 && el("span.muted", ` ${path.slice(0, cut)}`)];
}

/** A file stands for a test when the mutation breaks its import. @param {Session} session @param {string} id */
export function testLabel({ index: { isOurs } }, id) {
  const cut = isOurs ? id.indexOf("::") : -1;
  if (cut < 0) return [id, isOurs && el("span.muted", " as it is collected")];
  return [el("span.file-name", id.slice(cut + 2)), el("span.muted", ` ${id.slice(0, cut)}`)];
}

/** @param {Session} session @param {number} number */
export function changeTag(session, number) {
  const change = session.changeOf(number);
  return change && el(`span.tag.${change.tone}`, { title: change.word }, change === CHANGES.new ? "new" : "now caught");
}

/** An entry in the panel, which selects a mutation whose details are loaded. @param {Session} session @param {number} number */
export function mutationEntry(session, number) {
  const { id, line, diff } = session.details.at(number);
  const place = el("span.cell", pathLabel(session.fileOf(number).path, line));
  return el("li", el("a.caught-entry", selecting({ mutation: id }), place, el("span.cell", briefEdit(diff))));
}

/** @param {{ file: File, line?: number | null }} place */
export function sourceAddress({ file, line }) {
  return addressWith({ view: "source", file: file.path, line, sort: null, mutation: null, test: null });
}
