// @ts-check
// Sentences that the terminal prints too, and what the panel says of an address that names nothing.

import { el } from "./dom.js";

/** Sentences quote code as Markdown does: between runs of backticks that are longer than any inside. @param {string} sentence */
export function withCode(sentence) {
  const pieces = sentence.split(/(?<!`)(`+)(?!`)(.*?[^`])\1(?!`)/);
  return pieces.map((piece, at) => {
    if (at % 3 === 0) return piece;
    return at % 3 === 2 && el("code", piece.includes("`") ? piece.replace(/^ (.*) $/, "$1") : piece);
  });
}

/** The panel for a link that was made for another page. @param {string} noun @param {string} name */
export function notHere(noun, name) {
  return [el(".title", el("h2", `No such ${noun}`)), el("p", `This page has no ${noun} `, el("code", name), ".")];
}
