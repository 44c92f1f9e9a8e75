// @ts-check
// The filter by a range of revisions.

/** @import { Column } from "./history.js" */

/**
 * `A`, `A..B`, `A..` or `..B`, both ends included. Where revisions are numbers, as Subversion's are, they are
 * compared. Otherwise an end is the start of a revision, and revisions are in the order in which they first ran.
 * `unknown` has the ends that name no revision.
 * @param {Column[]} columns
 * @param {string} text
 * @returns {{ includes: (column: Column) => boolean, unknown: string[] }}
 */
export function revisionRange(columns, text) {
  if (!text) return { includes: () => true, unknown: [] };
  const [from, to = from] = text.toLowerCase().split(/\s*(?:\.{2,3}|…)\s*/);
  const revisions = [...new Set(columns.flatMap(({ revision }) => revision?.toLowerCase() ?? []))];
  const isNumbered = 2 * revisions.filter(isNumber).length > revisions.length && [from, to].filter(Boolean).every(isNumber);
  const order = new Map(revisions.map((revision, at) => [revision, isNumbered ? asNumber(revision) : at]));

  /** @param {string} end */
  function position(end) {
    if (isNumbered && from !== to) return asNumber(end);
    const isMeant = (/** @type {string} */ one) => (isNumbered ? asNumber(one) === asNumber(end) : one.startsWith(end));
    return order.get(end) ?? order.get(revisions.find(isMeant) ?? "") ?? NaN;
  }

  const ends = [from ? position(from) : -Infinity, to ? position(to) : Infinity];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  return {
    includes({ revision = "" }) {
      const at = order.get(revision.toLowerCase()) ?? NaN;
      return at >= low && at <= high;
    },
    unknown: [...new Set([from, to].filter((_, at) => Number.isNaN(ends[at])))],
  };
}

/** @param {string} revision */
function isNumber(revision) {
  return /^r?\d{1,15}$/.test(revision);
}

/** @param {string} revision */
function asNumber(revision) {
  return isNumber(revision) ? Number(revision.replace("r", "")) : NaN;
}
