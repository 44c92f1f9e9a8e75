// @ts-check
// The list of every mutation.

import { selecting } from "../../../pages/assets/address.js";
import { badge, el } from "../../../pages/assets/dom.js";
import { virtualTable } from "../../../pages/assets/table.js";
import { counted } from "../../../pages/assets/words.js";
import { briefEdit } from "./diffs.js";
import { changeTag, pathLabel } from "./labels.js";
import { nothingMatches, scopeOf } from "./scope.js";
import { VERDICTS } from "./scores.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Session } from "./session.js" */

/** @param {Session} session @param {Address} address */
export function mutationsView(session, address) {
  const { mutations } = scopeOf(session, address);
  if (!mutations.length) return el(".view", nothingMatches(session, address));
  const { at } = session.details;
  const isStacked = matchMedia("(max-width: 520px)").matches;
  const table = virtualTable({
    items: Array.from(mutations),
    address,
    label: "Mutations",
    height: isStacked ? 46 : 30,
    load: session.details.load,
    link: (number) => selecting({ mutation: at(number).id }),
    columns: [
      { title: "Verdict", width: "var(--verdict-width)", cell: (number) => badge(VERDICTS[session.verdictOf(number)]) },
      { title: "Place", width: "minmax(88px, 22%)", cell: (number) => pathLabel(session.fileOf(number).path, at(number).line) },
      { title: "Edit", width: "minmax(0, 1fr)", cell: (number) => [changeTag(session, number), briefEdit(at(number).diff)] },
      session.index.hasJournal && { title: "Operator", width: "150px", wide: true, cell: (number) => el("span.muted", session.operatorOf(number)) },
    ],
  });
  table.classList.toggle("stacked", isStacked);
  const select = async (/** @type {Address} */ { mutation }) => {
    const row = mutations.indexOf(await session.find(mutation));
    if (row >= 0) await table.reveal(row);
  };
  return Object.assign(el(".view", table, el("p.caption", counted(mutations.length, "mutation"))), { draw: table.draw, select });
}
