// @ts-check
// The session as the page holds it.

import { chunkedParts, loadPart } from "../../../pages/assets/parts.js";
import { moment } from "../../../pages/assets/words.js";

/** @import { State } from "../../../pages/assets/words.js" */

// These come from `build.py`.
/** @typedef {{ id: string, time: number | null }} Stamp Names a session. */
/** @typedef {{ stamp: Stamp, points: number | null, new: number[], caught: number[] }} Base */
/** @typedef {{ time: number | null, share: number, words: string }} Point */
/** @typedef {{ path: string, count: number, number: number, first: number }} File */
/** @typedef {[expression: string, line: number | null, count: number][][]} Subjects By file. */

/**
 * @typedef {object} Index
 * @property {string} name
 * @property {Stamp} stamp
 * @property {string} tool
 * @property {boolean} isOurs
 * @property {boolean} isPartial
 * @property {boolean} hasJournal
 * @property {boolean} hasMatrix
 * @property {number} seconds
 * @property {{ title: string, text: string | null, basis?: string }} score
 * @property {[tone: string, sentence: string][]} notices
 * @property {Point[]} trend
 * @property {Base | null} base
 * @property {number} chunk
 * @property {{ path: string, count: number }[]} files
 * @property {string[]} verdicts
 * @property {number[]} verdict Of each mutation, as a place in `verdicts`.
 * @property {string[]} operators
 * @property {number[]} operator Likewise.
 */

/** @type {Record<string, State>} */
export const CHANGES = {
  new: { tone: "bad", sign: "+", word: "newly open" },
  caught: { tone: "good", sign: "−", word: "newly caught" },
};

/** Mutations are known by their numbers, in the order of files and lines. */
export class Session {
  /** @param {Index} index */
  constructor(index) {
    this.index = index;
    this.details = chunkedParts("details", index.chunk);
    this.count = index.verdict.length;
    /** 0, or a place in CHANGES from 1. */
    this.change = new Uint8Array(this.count);
    for (const number of index.base?.new ?? []) this.change[number] = 1;
    for (const number of index.base?.caught ?? []) this.change[number] = 2;
    let end = 0;
    /** @type {File[]} */
    this.files = index.files.map((file, number) => ({ ...file, number, first: (end += file.count) - file.count }));
  }

  /** @param {number} number */
  verdictOf(number) {
    return this.index.verdicts[this.index.verdict[number]];
  }

  /** @param {number} number */
  operatorOf(number) {
    return this.index.operators[this.index.operator[number]];
  }

  /** @param {number} number @returns {State | undefined} */
  changeOf(number) {
    return Object.values(CHANGES)[this.change[number] - 1];
  }

  /** @param {number} number */
  fileOf(number) {
    return this.files[this.files.findLastIndex((file) => file.first <= number)];
  }

  /** -1 if there is none. @param {string | undefined} id @returns {Promise<number>} */
  async find(id) {
    return id ? (await loadPart("ids")).indexOf(id) : -1;
  }
}

/** @param {Stamp} stamp */
export function sessionName({ id, time }) {
  return moment(time) ?? id;
}
