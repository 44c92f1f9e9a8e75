// Paints the heatmap's cells. Each outcome has a shape of its own as well as a colour.

import { el } from "../../../pages/assets/dom.js";

export const CELL = { width: 16, height: 22, size: 13 };
export const HEAT_COLOURS = ["good-cell", "bad-fill", "warn-fill", "muted", "surface", "line", "accent", "accent-wash", "raised"];

const PAINTERS = {
  pass(pen, colours) {
    paintSquare(pen, colours["good-cell"]);
  },
  fail(pen, colours) {
    paintSquare(pen, colours["bad-fill"]);
    paintLines(pen, colours.surface, [4, 4, 9, 9], [9, 4, 4, 9]);
  },
  retry(pen, colours) {
    paintSquare(pen, colours["warn-fill"]);
    pen.beginPath();
    pen.arc(6.5, 6.5, 2.6, 0, 2 * Math.PI);
    pen.strokeStyle = colours.surface;
    pen.stroke();
  },
  skip(pen, colours) {
    paintLines(pen, colours.muted, [4, 6.5, 9, 6.5]);
  },
  /** A failure in an outage says nothing about the test, so it is quieter. */
  outage(pen, colours) {
    paintSquare(pen, colours.line);
    paintLines(pen, colours.muted, [4, 9, 9, 4]);
  },
};

function paintSquare(pen, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(0, 0, CELL.size, CELL.size, 2.5);
  pen.fill();
}

function paintLines(pen, colour, ...lines) {
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const [x1, y1, x2, y2] of lines) {
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
  }
  pen.stroke();
}

/** Each mark is painted once and then stamped, which is several times quicker. */
export function makeStamps(colours) {
  const stamp = (paint) => {
    const canvas = el("canvas");
    paint(sizedPen(canvas, CELL.size, CELL.size), colours);
    return canvas;
  };
  return Object.fromEntries(Object.entries(PAINTERS).map(([mark, paint]) => [mark, stamp(paint)]));
}

export function sizedPen(canvas, width, height) {
  const scale = devicePixelRatio;
  Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = Object.assign(canvas.getContext("2d"), { lineWidth: 1.5, lineCap: "round" });
  pen.scale(scale, scale);
  return pen;
}

/** `rows` are { y, isSelected, marks }, and `columns` are { x, interrupted, startsPipeline }. */
export function paintCells(pen, { colours, stamps }, rows, columns, outlined) {
  const [left, top] = [1, (CELL.height - CELL.size - 1) / 2];
  const { width, height } = pen.canvas;
  pen.fillStyle = colours["accent-wash"];
  for (const row of rows) if (row.isSelected) pen.fillRect(0, row.y, width, CELL.height);
  for (const { x, interrupted, startsPipeline } of columns) {
    pen.fillStyle = colours.line;
    if (startsPipeline) pen.fillRect(x - 1, 0, 1, height);
    pen.fillStyle = colours["bad-fill"];
    for (let y = 0; interrupted && y < height; y += 6) for (const side of [-1, 15]) pen.fillRect(x + side, y, 1, 3);
  }
  for (const { y, marks } of rows) {
    marks.forEach((mark, at) => mark && pen.drawImage(stamps[mark], columns[at].x + left, y + top, CELL.size, CELL.size));
  }
  pen.strokeStyle = colours.accent;
  pen.lineWidth = 2;
  for (const { x, y } of outlined) pen.strokeRect(x + left - 2, y + top - 2, CELL.size + 4, CELL.size + 4);
}
