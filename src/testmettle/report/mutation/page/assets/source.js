// A file's source, with each line's mutations under it. Those that need attention are unfolded from the start.

import { go, selecting } from "../../../pages/assets/address.js";
import { badge, el } from "../../../pages/assets/dom.js";
import { virtualList } from "../../../pages/assets/list.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { sortBy } from "../../../pages/assets/table.js";
import { counted, figure } from "../../../pages/assets/words.js";
import { editInPlace } from "./diffs.js";
import { changeTag } from "./labels.js";
import { nothingMatches, scopeOf } from "./scope.js";
import { OPEN, percent, VERDICTS } from "./scores.js";

const SOURCE_ROW = 21;

export async function sourceView(session, address) {
  const { files } = scopeOf(session, address);
  const [neediest] = sortBy(files, ({ tally }) => tally.open, false);
  const chosen = session.fileOf(await session.find(address.mutation));
  if (!neediest) return el(".view", nothingMatches(session, address));
  // A file that the filters leave nothing of would look clean.
  const { file, mutations, tally } = files.find((one) => one.file.path === address.file) ?? files.find((one) => one.file === chosen) ?? neediest;
  const hidden = file.count - mutations.length;
  const source = await loadPart(`source-${file.number}`);
  const listing = new SourceListing(session, file, source, mutations, Boolean(address.verdict || address.since || address.operator) || hidden > 0);
  const paths = files.map((one) => one.file.path);
  const chooser = el(
    "select.file-chooser",
    { "aria-label": "File", "data-focus": "file", onchange: () => go({ file: chooser.value, mutation: null, line: null }) },
    paths.map((path) => el("option", { value: path, selected: path === file.path }, path)),
  );
  const step = (sign, word, by) => el("button.button", { onclick: () => listing.step(by), "aria-label": word }, sign, el("span.word", word));
  const bar = el(
    ".source-bar",
    chooser,
    el("span", el("b", percent(tally.score)), el("span.muted", ` · ${figure(tally.open)} open of ${figure(tally.total)}`)),
    hidden > 0 && el("span.muted", `The filters hide ${counted(hidden, "mutation")} here`),
    listing.steps.length > 0 && el(".steps", step("↑", "Previous", -1), step("↓", "Next", 1)),
  );
  const why = session.index.isOurs ? "The file has changed since, or is not here" : "Mutant reformats what it records";
  const caption = !source.isWhole && el("p.caption", `${why}, so these are its subjects as the session has them.`);
  return Object.assign(el(".view", bar, listing.list, caption), { draw: () => listing.showFirst(), select: (now) => listing.select(now) });
}

class SourceListing {
  /** With `isFiltered`, all of `mutations` start unfolded. */
  constructor(session, file, source, mutations, isFiltered) {
    Object.assign(this, { session, file, source, selected: -1, byRow: new Map(), unfolded: new Set() });
    for (const number of mutations) {
      if (!this.byRow.has(this.rowOf(number))) this.byRow.set(this.rowOf(number), []);
      this.byRow.get(this.rowOf(number)).push(number);
    }
    this.isAlwaysShown = (number) => isFiltered || OPEN.includes(session.verdictOf(number));
    this.steps = [...mutations].filter(this.isAlwaysShown);
    this.items = this.layOut();
    this.list = virtualList({
      count: this.items.length,
      height: SOURCE_ROW,
      label: `Source of ${file.path}`,
      kind: ".source.mono",
      row: (at) => this.row(this.items[at]),
      load: (first, last) => session.details.load(this.items.slice(first, last).flatMap((item) => item.mutation ?? [])),
    });
    const length = ({ code = [] }) => code.reduce((sum, piece, at) => sum + (at % 2) * piece.length, 0);
    this.list.style.setProperty("--longest", source.rows.reduce((most, row) => Math.max(most, length(row)), 0));
  }

  rowOf(number) {
    return this.source.places[number - this.file.first];
  }

  /** Items are { row } for a row of the source, and { mutation } for one under it. */
  layOut() {
    return this.source.rows.flatMap((_, row) => {
      const shown = this.byRow.get(row)?.filter((number) => this.unfolded.has(row) || this.isAlwaysShown(number)) ?? [];
      return [{ row }, ...shown.map((mutation) => ({ mutation }))];
    });
  }

  /** A file may start with pages of imports and docstrings. */
  showFirst() {
    const at = this.items.findIndex((item) => (this.steps.length ? item.mutation >= 0 : this.byRow.has(item.row)));
    const isInSight = (at + 3) * SOURCE_ROW < this.list.clientHeight;
    return isInSight ? this.list.draw() : this.list.reveal(at, { centre: true });
  }

  async toggle(row) {
    if (!this.unfolded.delete(row)) this.unfolded.add(row);
    this.items = this.layOut();
    await this.list.reset(this.items.length);
  }

  async select({ mutation, line }) {
    const number = await this.session.find(mutation);
    if (number >= 0) this.selected = number; // Kept when the panel closes, so that the steps go on from there.
    const isHere = this.byRow.get(this.rowOf(number))?.includes(number);
    if (isHere && !this.items.some((item) => item.mutation === number)) await this.toggle(this.rowOf(number));
    const isTarget = (item) => (isHere ? item.mutation === number : line && this.source.rows[item.row]?.line === Number(line));
    const at = this.items.findIndex(isTarget);
    // From a line, the steps go on with the mutations around it.
    if (!isHere && at >= 0) this.selected = (this.steps.find((one) => this.rowOf(one) >= this.items[at].row) ?? Infinity) - 0.5;
    const top = at * SOURCE_ROW - this.list.scrollTop;
    if (at >= 0 && (top < 0 || top > this.list.clientHeight - SOURCE_ROW)) await this.list.reveal(at, { centre: true });
  }

  async step(by) {
    const { steps, selected, session } = this;
    const next = by > 0 ? (steps.find((one) => one > selected) ?? steps[0]) : (steps.findLast((one) => one < selected) ?? steps.at(-1));
    await session.details.load([next]);
    go({ mutation: session.details.at(next).id, test: null, line: null }, { replace: true });
  }

  row({ row, mutation }) {
    if (mutation !== undefined) return this.mutationRow(mutation);
    const { subject, line, code } = this.source.rows[row];
    if (!code) return el(".code-row.subject", el("span", subject));
    const pieces = code.flatMap((style, at) => (at % 2 ? [] : style ? el(`span.${style}`, code[at + 1]) : code[at + 1]));
    const number = line ? el("a.line-number", { ...selecting({ line: String(line) }), tabindex: -1 }, line) : el("span");
    // The button comes first, so that it is what the arrow keys reach.
    return el(".code-row", this.gutter(row), number, el("span.code", pieces));
  }

  gutter(row) {
    const { session } = this;
    const all = this.byRow.get(row);
    if (!all) return el("span.gutter");
    const [open, rest] = [true, false].map((isOpen) => all.filter((number) => OPEN.includes(session.verdictOf(number)) === isOpen));
    const count = (numbers, { tone, sign }) => numbers.length > 0 && el(`span.toned.${tone}`, `${sign}${numbers.length}`);
    const isAccepted = rest.every((number) => session.verdictOf(number) === "accepted");
    const label = `${counted(all.length, "mutation")}, ${open.length} open`;
    const toggle = async () => {
      await this.toggle(row);
      await this.list.focusRow(this.items.findIndex((item) => item.row === row));
    };
    const attributes = { onclick: toggle, title: label, "aria-label": label, "aria-expanded": String(this.unfolded.has(row)) };
    return el("button.gutter", attributes, count(open, VERDICTS[session.verdictOf(open[0])] ?? {}), count(rest, isAccepted ? VERDICTS.accepted : VERDICTS.killed));
  }

  mutationRow(number) {
    const { session } = this;
    const { id, diff } = session.details.at(number);
    const verdict = VERDICTS[session.verdictOf(number)];
    return el(
      `a.code-row.mutant.${verdict.tone}`,
      selecting({ mutation: id }),
      el("span.verdict", badge(verdict)),
      el("span.code", editInPlace(diff), " ", changeTag(session, number)),
    );
  }
}
