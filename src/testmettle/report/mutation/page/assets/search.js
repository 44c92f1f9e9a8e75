// @ts-check
// Finds mutations by whatever the terminal calls them: a path, a module, a subject, `file:line` or an id.

import { loadPart } from "../../../pages/assets/parts.js";
import { searchWords } from "../../../pages/assets/words.js";

/** @import { Session, Subjects } from "./session.js" */
/** @typedef {Uint8Array} Marks 1 for each mutation that is found. */

const LINES = /^(.+):(\d+)(?:-(\d+))?$/;
const SHORT_ID = /^[0-9a-f]{4,}$/;
const FULL_ID = /^evil:(.+):([0-9a-f]+)$/;

/** Marks the mutations that every word of a search finds. @param {Session} session @param {string} search */
export async function searched(session, search) {
  const text = search.trim().replaceAll("\\", "/").replace(/^\.\//, "");
  const isFolder = text.endsWith("/") && session.files.some((file) => file.path.startsWith(text));
  if (isFolder) return inFiles(session, (path) => path.startsWith(text));
  const [, subject, code] = FULL_ID.exec(text) ?? [];
  if (code) return withFullId(session, subject, code);
  const found = await Promise.all(searchWords(text).map((word) => withWord(session, word)));
  return found.reduce(inBoth, new Uint8Array(session.count).fill(1));
}

/** @param {Session} session @param {string} word @returns {Promise<Marks>} */
async function withWord(session, word) {
  const [, file, first, last = first] = LINES.exec(word) ?? [];
  if (file) {
    /** @type {number[]} */
    const lines = await loadPart("lines");
    const inFile = inFiles(session, (path) => `/${path.toLowerCase()}`.endsWith(`/${file}`));
    return inFile.map((mark, number) => Number(mark && lines[number] >= Number(first) && lines[number] <= Number(last)));
  }
  const marks = await inSubjects(session, (expression, path) => {
    const name = expression.toLowerCase();
    return name.includes(word) || `${path.toLowerCase()}:${name.split(":").at(-1)}`.includes(word);
  });
  /** @type {string[]} */
  const ids = SHORT_ID.test(word) ? await loadPart("ids") : [];
  for (const [number, id] of ids.entries()) if (id.startsWith(word)) marks[number] = 1;
  return marks;
}

/** @param {Session} session @param {string} subject @param {string} code */
async function withFullId(session, subject, code) {
  /** @type {string[]} */
  const codes = await loadPart("codes");
  const marks = await inSubjects(session, (expression) => subject.startsWith(`${expression}:`));
  return marks.map((mark, number) => Number(mark && codes[number] === code));
}

/** @param {Session} session @param {(path: string) => boolean} isWanted @returns {Marks} */
function inFiles(session, isWanted) {
  const marks = new Uint8Array(session.count);
  for (const { path, first, count } of session.files) if (isWanted(path)) marks.fill(1, first, first + count);
  return marks;
}

/** @param {Session} session @param {(expression: string, path: string) => boolean} isWanted @returns {Promise<Marks>} */
async function inSubjects(session, isWanted) {
  /** @type {Subjects} */
  const subjects = await loadPart("subjects");
  const marks = new Uint8Array(session.count);
  let first = 0;
  for (const { path, number } of session.files) {
    for (const [expression, , count] of subjects[number]) {
      if (isWanted(expression, path)) marks.fill(1, first, first + count);
      first += count;
    }
  }
  return marks;
}

/** @param {Marks} one @param {Marks} other */
function inBoth(one, other) {
  return one.map((mark, number) => mark & other[number]);
}
