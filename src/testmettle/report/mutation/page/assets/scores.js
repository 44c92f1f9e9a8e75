// @ts-check
// Verdicts, and the scores of whatever the filters leave.

/** @import { State } from "../../../pages/assets/words.js" */
/** @typedef {Record<string, number>} Counts By verdict. */
/** @typedef {{ counts: Counts, caught: number, alive: number, open: number, total: number, score: number | null }} Tally */

/** @type {Record<string, State>} */
export const VERDICTS = {
  survived: { tone: "bad", sign: "✕", word: "survived" },
  unreached: { tone: "warn", sign: "○", word: "unreached" },
  inconclusive: { tone: "info", sign: "?", word: "inconclusive" },
  accepted: { tone: "plain", sign: "=", word: "accepted" },
  killed: { tone: "good", sign: "✓", word: "killed" },
  timed_out: { tone: "good", sign: "◷", word: "timed out" },
  crashed: { tone: "good", sign: "!", word: "crashed" },
};

export const OPEN = ["survived", "unreached", "inconclusive"];

/** As `results/tally.py` sums them. @param {Counts} counts @returns {Tally} */
export function summed(counts) {
  const { killed = 0, timed_out = 0, crashed = 0, survived = 0, unreached = 0, inconclusive = 0, accepted = 0 } = counts;
  const [caught, alive] = [killed + timed_out + crashed, survived + unreached];
  const score = caught + alive ? caught / (caught + alive) : accepted ? 1 : null;
  return { counts, caught, alive, open: alive + inconclusive, total: caught + alive + inconclusive + accepted, score };
}

/** @param {Tally[]} tallies */
export function sumOf(tallies) {
  /** @type {Counts} */
  const counts = {};
  for (const tally of tallies) for (const key in tally.counts) counts[key] = (counts[key] ?? 0) + tally.counts[key];
  return summed(counts);
}

/** Rounded down, as in the terminal, so that 100% is never shown beside a survivor. @param {number | null} score */
export function percent(score) {
  return score === null ? "–" : `${(Math.floor(Number((1000 * score).toFixed(6))) / 10).toFixed(1)}%`;
}

/** @param {number | null} score */
export function scoreTone(score) {
  return score === null ? "plain" : score >= 0.8 ? "good" : score >= 0.6 ? "warn" : "bad";
}
