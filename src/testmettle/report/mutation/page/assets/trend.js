// The score of each past session.

function sessionName(point) {
  return moment(point.time) ?? point.session_id;
}

/** Sessions are evenly spaced. Those of other subjects are hollow, and the line passes them by. */
function trendCard(session) {
  const points = session.trend.filter((point) => point.score !== null && point.is_related);
  if (points.length < 2) return null;
  const scores = points.map((point) => point.score);
  const low = Math.min(95, 5 * Math.floor(Math.min(...scores) / 5));
  const high = Math.max(low + 5, 5 * Math.ceil(Math.max(...scores) / 5));
  const placed = points.map((point, at) => ({ ...point, x: (100 * at) / (points.length - 1), y: (100 * (high - point.score)) / (high - low) }));
  const line = placed.filter((point) => point.is_comparable).map(({ x, y }) => `${x},${y}`).join(" ");
  const dot = (point) => {
    const label = `${sessionName(point)}: ${percent(point.score / 100)} of ${counted(point.mutations, "mutation")}`;
    const style = { left: `${point.x}%`, top: `${point.y}%` };
    return el(`span.dot${point.is_comparable ? "" : ".other"}`, { style, title: label, role: "img", "aria-label": label });
  };
  const day = (point) => el("span", point.time && shortDay(point.time));
  const hasOthers = points.some((point) => !point.is_comparable);
  return el(
    "section.card.trend",
    el("h3", `Trend over ${counted(points.length, "session")}`),
    el(
      ".chart",
      el(".axis", el("span", `${high}%`), el("span", `${low}%`)),
      el(".plot", el("svg:svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, el("svg:polyline", { points: line })), placed.map(dot)),
    ),
    el(".ends", day(points[0]), hasOthers && el("span", "○ other subjects, or cut short"), day(points.at(-1))),
  );
}
