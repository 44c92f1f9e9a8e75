// The map of packages and files. Area is the number of mutations; a tile too small to see is not drawn by itself.

import { addressWith } from "../../../pages/assets/address.js";
import { el, fill } from "../../../pages/assets/dom.js";
import { counted, figure } from "../../../pages/assets/words.js";
import { sourceAddress } from "./labels.js";
import { percent, scoreTone, sumOf } from "./scores.js";

const SMALLEST_TILE = 1500; // Square pixels.
const FOLDER_TITLE = 18;

/** A node is { name, size, tally } with a `file`, or with a `path`. Its `children` are its files or subjects. */
function fileTree(files) {
  const root = { name: "", path: "", children: new Map() };
  for (const { file, tally, mutations, subjects } of files) {
    const names = file.path.split("/");
    const name = names.pop();
    let folder = root;
    for (const part of names) {
      if (!folder.children.has(`${part}/`)) {
        folder.children.set(`${part}/`, { name: `${part}/`, path: `${folder.path}${part}/`, children: new Map() });
      }
      folder = folder.children.get(`${part}/`);
    }
    folder.children.set(name, { name, file, tally, size: mutations.length, children: subjects && largestFirst(subjects) });
  }
  return settled(root);
}

/** Sums a folder, and merges it with an only child that is a folder too. */
function settled(node) {
  if (node.file) return node;
  const children = largestFirst([...node.children.values()].map(settled));
  if (children.length === 1 && !children[0].file) return { ...children[0], name: node.name + children[0].name };
  return { ...node, children, ...together(children) };
}

function largestFirst(nodes) {
  return nodes.toSorted((one, other) => other.size - one.size);
}

function together(nodes) {
  return { size: nodes.reduce((sum, node) => sum + node.size, 0), tally: sumOf(nodes.map((node) => node.tally)) };
}

/** Lays nodes, largest first, in strips along the shorter side. A strip grows while its tiles get squarer. */
function squarified(nodes, { x, y, width, height }) {
  const placed = [];
  let left = nodes.reduce((sum, node) => sum + node.size, 0);
  for (let start = 0; start < nodes.length; ) {
    const [side, scale] = [Math.min(width, height), (width * height) / left];
    const worstShape = (end, size) => {
      const square = ((size * scale) / side) ** 2;
      return Math.max((nodes[start].size * scale) / square, square / (nodes[end - 1].size * scale));
    };
    let [end, size] = [start + 1, nodes[start].size];
    while (end < nodes.length && worstShape(end + 1, size + nodes[end].size) <= worstShape(end, size)) size += nodes[end++].size;
    const [depth, isUpright] = [(size * scale) / side, width >= height];
    let along = 0;
    for (const node of nodes.slice(start, end)) {
      const length = (side * node.size) / size;
      placed.push([node, isUpright ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    [x, y, width, height] = isUpright ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
    [start, left] = [end, left - size];
  }
  return placed;
}

function tilesOf(folder, box) {
  const smallest = (SMALLEST_TILE * folder.size) / (box.width * box.height);
  const small = folder.children.filter((node) => node.size < smallest / 2);
  const rest = small.length > 1 ? [{ name: `${small.length} more`, path: folder.path, file: folder.file, isRest: true, ...together(small) }] : small;
  const nodes = largestFirst([...folder.children.filter((node) => node.size >= smallest / 2), ...rest]);
  return squarified(nodes, box).map(([node, place]) => {
    const inside = { x: place.x + 2, y: place.y + FOLDER_TITLE, width: place.width - 4, height: place.height - FOLDER_TITLE - 2 };
    // A file is split only if its largest subject can be named.
    const needed = node.file ? (2 * node.size) / node.children?.[0].size : node.children?.length / 2;
    const hasRoom = Math.min(inside.width, inside.height) > 40 && inside.width * inside.height > SMALLEST_TILE * needed;
    return hasRoom ? [tile(node, place, ".folder"), tilesOf(node, inside)] : tile(node, place, "");
  });
}

function tile({ name, file, line, path, tally, isSubject, isRest }, { x, y, width, height }, kind) {
  const href = file ? sourceAddress({ file, line }) : addressWith({ path });
  const title = `${isSubject || isRest ? name : (file?.path ?? path)}: ${percent(tally.score)}, ${figure(tally.open)} open of ${counted(tally.total, "mutation")}`;
  const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`, "--missed": 1 - (tally.score ?? 1) };
  const hasLabel = width > 44 && height > 20;
  return el(
    `a.tile${kind}.${scoreTone(tally.score)}`,
    { href, title, "aria-label": title, style, tabindex: -1 },
    hasLabel && el("span.cell", isSubject ? name.split(/[.#]/).at(-1) : name),
    hasLabel && (kind || (height > 42 && width > 62)) && el("span.cell.score", percent(tally.score)),
  );
}

export function mapCard(files) {
  const tree = fileTree(files);
  const map = el(".map");
  let drawnFor = null;
  const draw = () => {
    const [width, height] = [map.clientWidth, map.clientHeight];
    if (width && height && drawnFor !== `${width} ${height}`) fill(map, tilesOf(tree, { x: 0, y: 0, width, height }));
    drawnFor = `${width} ${height}`;
  };
  new ResizeObserver(draw).observe(map);
  const title = el(".card-title", el("h3", `Map of ${tree.name || "the project"}`), el("span.caption", "Area is mutations; the bar is the share alive"));
  return Object.assign(el("section.card.map-card", title, map), { draw });
}
