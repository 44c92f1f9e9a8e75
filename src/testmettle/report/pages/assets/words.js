// Numbers, times and statuses in words.

const STATUSES = {
  broken: { tone: "bad", sign: "✕", word: "broken" },
  flaky: { tone: "warn", sign: "≈", word: "flaky" },
  fixed: { tone: "info", sign: "↑", word: "fixed" },
  stable: { tone: "good", sign: "✓", word: "stable" },
};

function figure(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Never rounds to 0% or 100% what is not exactly that. */
function percent(share) {
  if (share === null) return "–";
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${Math.min(99.9, Math.max(0.1, 100 * share)).toFixed(1)}%`;
}

function duration(milliseconds) {
  if (milliseconds === null) return "–";
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 100_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${figure(Math.round(milliseconds / 60_000))} min`;
}

/** In UTC, so that two people who look at one view read the same. */
function moment(seconds) {
  return seconds ? `${new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ")} UTC` : null;
}

function shortDay(seconds) {
  const [, day, month, year] = new Date(1000 * seconds).toUTCString().split(" ");
  const isDistant = Math.abs(Date.now() / 1000 - seconds) > 300 * 86_400;
  return `${Number(day)} ${month}${isDistant ? ` ${year}` : ""}`;
}

/** Whether a text in lower case has every word of a search. */
function matcher(search) {
  const words = (search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}
