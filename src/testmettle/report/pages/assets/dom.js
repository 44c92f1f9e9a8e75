// Makes elements. All that users wrote reaches the page through here, and only ever as text.

const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out the characters that would hide, or turn the text around them backwards. */
function visible(text) {
  return String(text).replace(INVISIBLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** `el("a.chip", { href, onclick }, "text", child)`. Attributes are optional; null and false are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag || "div");
  node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const property in value) node.style.setProperty(property, value[property]);
    else node.setAttribute(name, value);
  }
  return fill(node, rest);
}

export function fill(node, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...shown.map((child) => (child instanceof Node ? child : visible(child))));
  return node;
}

export function isWebAddress(url) {
  return /^https?:\/\//i.test(url ?? "") && URL.canParse(url);
}

/** A link that a user supplied. Any other scheme than http and https is shown as the text that it is. */
export function outsideLink(url, label) {
  if (!url) return null;
  if (!isWebAddress(url)) return el("span.muted", `${label}: ${url}`);
  return el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, `${label} ↗`);
}

/** A state is always a sign and a word as well as a colour. */
export function badge({ tone, sign, word }) {
  return el(`span.badge.${tone}`, el("span.sign", { "aria-hidden": true }, sign), el("span.word", word));
}

export function section(title, ...children) {
  return el("section", el("h3", title), children);
}

/** Rows are [term, value]; those without a value are left out. */
export function facts(...rows) {
  const known = rows.filter((row) => row && (row[1] || row[1] === 0));
  return el("dl.facts", known.map(([term, value]) => [el("dt", term), el("dd", value)]));
}

export function emptyState(title, ...advice) {
  return el(".empty", el("h2", title), el("p", advice));
}

export function meter(share, tone) {
  return el(`span.meter.${tone}`, { "aria-hidden": true }, el("span", { style: { width: `${100 * share}%` } }));
}
