// Shows a mutation's edit: as a diff, and on one line.

import { el } from "../../../pages/assets/dom.js";
import { characters, clipped } from "../../../pages/assets/words.js";

/** Splits two texts into what they share at each end and what differs, in whole words and operators. */
function difference(before, after) {
  const [old, changed] = [before, after].map((text) => text.match(/\p{RGI_Emoji}|[\p{L}\p{M}\p{N}_]+|[\-+*\/<>=!&\|]+|[^]/gv) ?? []);
  const most = Math.min(old.length, changed.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === changed[start]) start++;
  while (start + end < most && old.at(-1 - end) === changed.at(-1 - end)) end++;
  return {
    head: old.slice(0, start).join(""),
    removed: old.slice(start, old.length - end).join(""),
    added: changed.slice(start, changed.length - end).join(""),
    tail: old.slice(old.length - end).join(""),
  };
}

function editOf(diff = []) {
  const changed = diff.slice(diff.findIndex((line) => line[0] !== " "), diff.findLastIndex((line) => line[0] !== " ") + 1);
  const side = (other) => changed.filter((line) => line[0] !== other).map((line) => line.slice(1)).join("\n");
  return spacingShown(difference(side("+"), side("-")));
}

function onOneLine(text, longest = Infinity) {
  const line = text.replace(/\s*\n\s*/g, " ");
  return clipped(line, longest);
}

/** An edit of nothing but spacing would have no mark to see. */
function spacingShown(edit) {
  if (edit.removed.replace(/\s/g, "") !== edit.added.replace(/\s/g, "")) return edit;
  const shown = (text) => text.replaceAll(" ", "␣").replaceAll("\t", "⇥").replaceAll("\n", "↵");
  return { ...edit, removed: shown(edit.removed), added: shown(edit.added) };
}

/** For a list, where there may be little room before the edit. */
export function briefEdit(diff) {
  const { head, removed, added, tail } = editOf(diff);
  const lead = characters(onOneLine(head).trimStart());
  const far = lead.length > 28 ? ["…", ...lead.slice(-27, -10)] : lead.slice(0, -10);
  return el(
    "code.edit",
    el("span.lead", el("span.far", far.join("")), lead.slice(-10).join("")),
    removed.trim() && el("del", onOneLine(lead.length ? removed : removed.trimStart(), 44)),
    added.trim() && el("ins", onOneLine(added)),
    onOneLine(tail),
  );
}

/** For under its line of source, which already shows what was there. */
export function editInPlace(diff) {
  const { head, removed, added, tail } = editOf(diff);
  const indent = head ? "" : (removed || added).match(/^[ \t]*/)[0];
  const showsRemoval = removed.trim() && (!added.trim() || removed.includes("\n"));
  return el(
    "code.edit",
    indent + onOneLine(head),
    showsRemoval && el("del", onOneLine(removed.slice(indent.length), 60)),
    added.trim() && el("ins", onOneLine(added.slice(indent.length))),
    onOneLine(tail),
  );
}

export function diffBlock({ diff, diffLine }) {
  if (!diff) return el("p.muted", "Its source is the same as the original's.");
  const lines = (mark) => diff.filter((line) => line[0] === mark);
  const isOneLine = lines("-").length === 1 && lines("+").length === 1;
  const { head, removed, added, tail } = editOf(diff);
  const indents = diff.filter((line) => line.slice(1).trim() && line.slice(1) !== "…").map((line) => line.slice(1).search(/\S/));
  const margin = new RegExp(`^\\s{0,${Math.min(80, ...indents)}}`);
  let number = diffLine;
  const row = (line) => {
    const mark = line[0];
    if (line.slice(1) === "…") number = null; // Lines were left out.
    const emphasised = () => [head.replace(margin, ""), el("mark", mark === "-" ? removed : added), tail];
    const indent = Math.max(0, line.slice(1).replace(margin, "").search(/\S/));
    const hang = { style: { "--hang": `${Math.min(indent, 16) + 2}ch` } }; // A wrapped line must not look like the next one.
    return el(
      `.line${{ "-": ".bad", "+": ".good" }[mark] ?? ""}`,
      el("span.number", number && mark !== "+" ? number++ : ""),
      el("span.mark-of-line", mark === "-" ? "−" : mark),
      el("span.text", hang, isOneLine && mark !== " " && !(head + tail).includes("\n") ? emphasised() : line.slice(1).replace(margin, "")),
    );
  };
  return el(".diff.mono", diff.map(row));
}
