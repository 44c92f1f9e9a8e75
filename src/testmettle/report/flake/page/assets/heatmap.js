// Tests by runs. A canvas the size of the screen stays put while an empty box the size of the history scrolls.

import { go, selecting, updateLinks } from "../../../pages/assets/address.js";
import { selectControl } from "../../../pages/assets/controls.js";
import { badge, el, fill } from "../../../pages/assets/dom.js";
import { themeColours } from "../../../pages/assets/theme.js";
import { counted, DAY, figure, shortDay } from "../../../pages/assets/words.js";
import { suiteCards } from "./cards.js";
import { CELL, HEAT_COLOURS, makeStamps, paintCells, sizedPen } from "./painting.js";
import { testName } from "./rows.js";
import { columnIn, columnKeys, hasExpired, runLink, runSummary } from "./runs.js";
import { nothingMatches, scopeOf } from "./scope.js";

const HEAD_HEIGHT = 46;

export function heatmapView(history, address) {
  const { columns, tests } = scopeOf(history, address);
  if (!columns.length || !tests.length) return el(".view", suiteCards(history, address), nothingMatches(history, address));
  const readout = el("p.readout", { "aria-live": "polite" });
  const heatmap = new Heatmap(history, address, columns, tests, readout);
  const hasLinks = columns.some(runLink);
  const kept = hasLinks && selectControl("keep", "Dim links after", ["1 day", "7 days", "90 days", "never"], { any: "30 days" });
  if (kept) kept.sync(address);
  const key = (mark, words) => el("span", el(`span.mark.${mark}`), words);
  const legend = el(
    ".legend",
    [key("pass", "passed"), key("fail", "failed"), key("retry", "passed on retry"), key("skip", "skipped")],
    columns.some((column) => column.outage) && key("outage", "failed in an outage"),
    columns.some((column) => column.interrupted) && key("interrupted", "interrupted run"),
    kept,
  );
  const view = el(".view", suiteCards(history, address), heatmap.element, el(".under", readout, legend));
  return Object.assign(view, { draw: () => heatmap.showNewest(), select: (chosen) => heatmap.select(chosen) });
}

class Heatmap {
  constructor(history, address, columns, rows, readout) {
    Object.assign(this, { history, address, columns, rows, readout, cursor: null, selected: {} });
    this.canvas = el("canvas", {
      onpointermove: (event) => this.point(this.cellAt(event)),
      onpointerleave: () => this.point(null),
      onclick: (event) => this.open(this.cellAt(event)),
    });
    this.names = el(".names");
    this.heads = el(".heads");
    const corner = el(".corner", `${counted(rows.length, "test")} × ${counted(new Set(columns.map(({ id }) => id)).size, "run")}`);
    this.screen = el(".screen", corner, this.heads, this.names, this.canvas);
    const size = { "--cells-width": `${columns.length * CELL.width + 8}px`, height: `${HEAD_HEIGHT + rows.length * CELL.height + 4}px` };
    this.element = el(
      ".list.heatmap",
      {
        tabindex: 0,
        role: "application",
        "aria-label": "Tests by runs. Arrow keys move between results, and Enter shows one.",
        onscroll: () => this.draw(),
        onkeydown: (event) => this.onKey(event),
      },
      el(".extent", { style: size }, this.screen),
    );
    this.isGrouped = columns.some((column, at) => column.group === columns[at + 1]?.group);
    new ResizeObserver(() => this.element.isConnected && this.resize()).observe(this.element);
    const repaint = () => {
      if (!this.element.isConnected) return removeEventListener("themechange", repaint);
      this.ink = null;
      this.draw({ force: true });
    };
    addEventListener("themechange", repaint);
    this.point(null);
  }

  showNewest() {
    this.element.scrollLeft = this.element.scrollWidth;
    this.resize();
  }

  /** The newest runs matter most, so the right edge is the one that stays. */
  resize() {
    const { clientWidth, clientHeight } = this.element;
    if (this.width > clientWidth) this.element.scrollLeft += this.width - clientWidth;
    Object.assign(this.screen.style, { width: `${clientWidth}px`, height: `${clientHeight}px` });
    [this.width, this.height] = [clientWidth, clientHeight];
    this.room = { width: clientWidth - this.names.offsetWidth, height: clientHeight - HEAD_HEIGHT };
    this.draw();
  }

  select(address) {
    const number = address.test ? this.history.find(address.test) : -1;
    const row = this.rows.indexOf(number);
    const place = columnIn(this.history, address, number)?.place;
    this.selected = { row, column: this.columns.findIndex((column) => column.place === place) };
    if (row >= 0 || this.selected.column >= 0) {
      this.resize();
      this.reveal(this.selected);
    }
    this.draw();
  }

  draw({ force = false } = {}) {
    const { scrollLeft, scrollTop } = this.element;
    const { room, cursor, selected } = this;
    const frame = JSON.stringify([scrollLeft, scrollTop, room]);
    const state = JSON.stringify([frame, cursor, selected.row ?? -1, selected.column ?? -1]);
    if (!room || (state === this.drawnState && !force)) return;
    const span = (from, length, step, count) => {
      const [first, last] = [Math.max(0, Math.floor(from / step)), Math.min(count, Math.ceil((from + length) / step))];
      return Array.from({ length: Math.max(0, last - first) }, (_, offset) => first + offset);
    };
    const [xOf, yOf] = [(at) => at * CELL.width + 2 - scrollLeft, (at) => at * CELL.height - scrollTop];
    const columns = span(scrollLeft, room.width, CELL.width, this.columns.length).map((at) => {
      const startsPipeline = this.isGrouped && at > 0 && this.columns[at - 1].group !== this.columns[at].group;
      return { ...this.columns[at], at, x: xOf(at), startsPipeline };
    });
    const rows = span(scrollTop, room.height, CELL.height, this.rows.length).map((at) => ({
      at,
      y: yOf(at),
      isSelected: at === selected.row,
      marks: columns.map((column) => this.markAt(at, column)),
    }));
    const outlined = [cursor, selected].filter((cell) => cell?.row >= 0 && cell.column >= 0);
    if (!this.ink) {
      const colours = themeColours(...HEAT_COLOURS);
      this.ink = { colours, stamps: makeStamps(colours) };
    }
    const pen = sizedPen(this.canvas, room.width, room.height);
    paintCells(pen, this.ink, rows, columns, outlined.map(({ row, column }) => ({ x: xOf(column), y: yOf(row) })));
    if (frame !== this.drawnFrame) {
      if (this.screen.contains(document.activeElement)) this.element.focus({ preventScroll: true });
      fill(this.names, rows.map((row) => this.nameOf(row)));
      fill(this.heads, this.datesOf(columns), columns.map((column) => this.headOf(column)));
      updateLinks(this.names);
    }
    [this.drawnFrame, this.drawnState] = [frame, state];
  }

  markAt(row, column) {
    const { mark } = this.history.outcome(this.rows[row], column.place);
    return mark === "fail" && column.outage ? "outage" : mark;
  }

  nameOf({ at, y }) {
    const { history } = this;
    const test = this.rows[at];
    const link = { ...selecting({ test: history.idOf(test) }), title: history.idOf(test), tabindex: -1 };
    return el("a.name", { ...link, style: { top: `${y}px` } }, history.statusBadge(test), el("span.cell", testName(history, test)));
  }

  /** A bar for the share of tests that failed, which links to the run's artifacts or pipeline. */
  headOf(column) {
    const url = runLink(column);
    const target = url ? { href: url, target: "_blank", rel: "noopener noreferrer" } : selecting(columnKeys(column));
    const isExpired = hasExpired(column, this.address);
    const title = `${runSummary(column)} · ${figure(column.failed ?? 0)} failed${isExpired ? " · artifacts probably expired" : ""}`;
    const height = `${column.failed ? Math.max(2, Math.round(14 * Math.sqrt(column.failed / column.ran))) : 0}px`;
    return el(
      `a.run${isExpired ? ".expired" : ""}${column.interrupted ? ".interrupted" : ""}`,
      { ...target, title, "aria-label": title, tabindex: -1, style: { left: `${column.x}px` } },
      el("span.sign", column.interrupted ? "!" : url && "↗"),
      el("span.bar", { style: { height } }),
    );
  }

  datesOf(columns) {
    let free = -Infinity;
    return columns.map(({ at, x, time }) => {
      const isNewDay = !at || Math.floor(time / DAY) !== Math.floor(this.columns[at - 1].time / DAY);
      if (!time || !isNewDay || x < Math.max(free, 0) || x > this.room.width - 44) return null;
      free = x + 14 + 7 * shortDay(time).length;
      return el("span.date", { style: { left: `${x}px` } }, shortDay(time));
    });
  }

  cellAt({ offsetX, offsetY }) {
    const column = Math.floor((offsetX + this.element.scrollLeft - 2) / CELL.width);
    const row = Math.floor((offsetY + this.element.scrollTop) / CELL.height);
    return row in this.rows && this.columns[column] ? { row, column } : null;
  }

  point(cell) {
    this.cursor = cell;
    this.canvas.classList.toggle("pointing", Boolean(cell));
    if (cell) {
      const column = this.columns[cell.column];
      const test = this.rows[cell.row];
      const outcome = badge(this.history.outcome(test, column.place));
      fill(this.readout, outcome, " ", el("b", this.history.tests.name[test]), ` in ${runSummary(column)}`);
    } else {
      fill(this.readout, "Oldest on the left. Choose a cell for its run, or a name for the evidence.");
    }
    this.draw();
  }

  open(cell) {
    if (!cell) return;
    const column = this.columns[cell.column];
    go({ test: this.history.idOf(this.rows[cell.row]), ...columnKeys(column), message: null });
  }

  reveal({ row, column }) {
    const { element, room } = this;
    const within = (now, start, size, length) => Math.min(start, Math.max(now, start + size + 4 - length));
    if (row >= 0) element.scrollTop = within(element.scrollTop, row * CELL.height, CELL.height, room.height);
    if (column >= 0) element.scrollLeft = within(element.scrollLeft, column * CELL.width, CELL.width, room.width);
  }

  onKey(event) {
    if (event.key === "Enter" && event.target === this.element) return this.open(this.cursor);
    const [page, all] = [Math.floor(this.room.height / CELL.height), this.columns.length];
    const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    const move = { ...moves, PageUp: [-page, 0], PageDown: [page, 0], Home: [0, -all], End: [0, all] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const clamp = (value, count) => Math.max(0, Math.min(count - 1, value));
    const { cursor, element } = this;
    const cell = cursor
      ? { row: clamp(cursor.row + move[0], this.rows.length), column: clamp(cursor.column + move[1], all) }
      : { row: clamp(Math.ceil(element.scrollTop / CELL.height), this.rows.length), column: all - 1 };
    this.reveal(cell);
    this.point(cell);
  }
}
