// @ts-check
// The score of each earlier session that tried the same mutations.

import { el } from "../../../pages/assets/dom.js";
import { counted, moment, shortDay } from "../../../pages/assets/words.js";

/** @import { Point, Session } from "./session.js" */

/** Sessions are evenly spaced. @param {Session} session */
export function trendCard({ index: { trend, verdict, verdicts } }) {
  if (trend.length < 2) return null;
  const shares = trend.map((point) => point.share);
  const low = Math.min(95, 5 * Math.floor(Math.min(...shares) / 5));
  const high = Math.max(low + 5, 5 * Math.ceil(Math.max(...shares) / 5));
  const places = trend.map((point, at) => [(100 * at) / (trend.length - 1), (100 * (high - point.share)) / (high - low)]);
  const dots = trend.map(({ time, words }, at) => {
    const label = [moment(time), words].filter(Boolean).join(": ");
    const [left, top] = places[at].map((place) => `${place}%`);
    return el("span.dot", { style: { left, top }, title: label, role: "img", "aria-label": label });
  });
  const line = el("svg:svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, el("svg:polyline", { points: places.join(" ") }));
  const day = (/** @type {Point} */ { time }) => el("span", time && shortDay(time));
  const hasAccepted = verdict.includes(verdicts.indexOf("accepted"));
  return el(
    "section.card.trend",
    el("h3", `Trend over ${counted(trend.length, "comparable run")}`),
    el(".chart", el(".axis", el("span", `${high}%`), el("span", `${low}%`)), el(".plot", line, dots)),
    el(".ends", day(trend[0]), hasAccepted && el("span", "Accepted mutations count as alive here"), day(trend[trend.length - 1])),
  );
}
