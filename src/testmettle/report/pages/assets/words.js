// @ts-check
// Numbers, times and statuses in words.

/** @typedef {{ tone: string, sign: string, word: string }} State */

/** The most urgent first. @type {Record<string, State>} */
export const STATUSES = {
  broken: { tone: "bad", sign: "✕", word: "broken" },
  flaky: { tone: "warn", sign: "≈", word: "flaky" },
  fixed: { tone: "info", sign: "↑", word: "fixed" },
  stable: { tone: "good", sign: "✓", word: "stable" },
};

export const DAY = 86_400;
const DAYS_WITHOUT_A_YEAR = 300; // Nearer than this, a day and a month cannot be mistaken.

const segmenter = new Intl.Segmenter();

/** @param {number} count */
export function figure(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** From a second on, as the terminal has it. @param {number | null} milliseconds */
export function duration(milliseconds) {
  if (milliseconds === null) return "–";
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 100_000) return `${(milliseconds / 1000).toFixed(milliseconds < 10_000 ? 1 : 0)} s`;
  const minutes = Math.round(milliseconds / 60_000);
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** In UTC, so that two people who look at one view read the same. @param {number | null | undefined} seconds */
export function moment(seconds) {
  return seconds ? `${new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ")} UTC` : null;
}

/** @param {number} seconds */
export function shortDay(seconds) {
  const [, day, month, year] = new Date(1000 * seconds).toUTCString().split(" ");
  const isDistant = Math.abs(Date.now() / 1000 - seconds) > DAYS_WITHOUT_A_YEAR * DAY;
  return `${Number(day)} ${month}${isDistant ? ` ${year}` : ""}`;
}

/** A text's characters as a reader counts them, so that no cut goes through an emoji. @param {string} text */
export function characters(text) {
  return /^[ -~]*$/.test(text) ? [...text] : Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** @param {string} text @param {number} longest */
export function clipped(text, longest) {
  const all = text.length > longest ? characters(text) : [];
  return all.length > longest ? `${all.slice(0, longest).join("")}…` : text;
}

/** The words of a search, in lower case. @param {string | undefined} search */
export function searchWords(search = "") {
  return search.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Spells a test's name so that a pytest node id and the history's id for that test read alike. @param {string} name */
export function searchable(name) {
  return name.toLowerCase().replace(/(?<=^|\s)\.[/\\]/g, "").replace(/\.py\b/g, "").replace(/::|[/\\]/g, ".");
}

/** Gives a function that tells whether a `searchable` name has every word of a search. @param {string} search */
export function testMatcher(search) {
  const words = searchWords(searchable(search));
  return (/** @type {string} */ name) => words.every((word) => name.includes(word));
}
