// @ts-check
// A view for a screen on a wall: large, with nothing to operate.

import { changing } from "../../../pages/assets/address.js";
import { el } from "../../../pages/assets/dom.js";
import { sortBy } from "../../../pages/assets/table.js";
import { counted, figure, moment, STATUSES } from "../../../pages/assets/words.js";
import { suiteCards } from "./cards.js";
import { failureRate, failureRateText, resultStrip, testName } from "./rows.js";
import { filtersIn, scopeOf } from "./scope.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { FlakeHistory, Tally } from "./history.js" */

const ROWS = 8;
const RESULTS_IN_A_ROW = 10;
const RELOAD_MINUTES = 5;

/** @param {FlakeHistory} history @param {Address} address */
export function kioskView(history, address) {
  const filters = filtersIn(address).map(({ name, value }) => `${name}: ${value}`);
  const [unknown] = scopeOf(history, address).unknownRevisions;
  const view = el(
    ".view.scrolls.kiosk",
    el(
      ".banner",
      el("h2", history.name),
      el("span.muted", `as of ${moment(history.asOf)}`),
      el("a", changing({ view: null }), "Leave the kiosk"),
    ),
    filters.length > 0 && el("p.note.warn", `Filtered by ${filters.join(" · ")}`, unknown && `. No run is of the revision ${unknown}.`),
    suiteCards(history, address),
    el(".boards", board(history, address, "broken", "broken now"), board(history, address, "flaky", "flaky")),
  );
  // A job may have replaced the file since.
  setTimeout(() => view.isConnected && location.reload(), RELOAD_MINUTES * 60_000);
  return view;
}

/** @param {FlakeHistory} history @param {Address} address @param {string} status @param {string} title */
function board(history, address, status, title) {
  const { tests, columns, mask } = scopeOf(history, address);
  const tallies = tests.filter((test) => history.statusOf(test) === status).map((test) => history.tally(test, mask));
  const all = history.tests.status.filter((_, test) => history.statusOf(test) === status).length;
  const hidden = all - tallies.length;
  const row = (/** @type {Tally} */ tally) =>
    el(
      "a.entry",
      changing({ view: null, test: history.idOf(tally.test) }),
      el("span", testName(history, tally.test)),
      resultStrip(history, tally.test, columns, RESULTS_IN_A_ROW),
      el("span.cell.numeric", failureRateText(tally)),
    );
  const { tone, sign } = tallies.length ? STATUSES[status] : hidden ? { tone: "plain", sign: "·" } : STATUSES.stable;
  return el(
    `section.card.board.${tone}`,
    el("h2", el("span.toned", `${sign} ${figure(tallies.length)}`), ` ${title}`, hidden > 0 && " under these filters"),
    sortBy(tallies, failureRate, false).slice(0, ROWS).map(row),
    tallies.length > ROWS && el("p.muted", `and ${figure(tallies.length - ROWS)} more`),
    hidden > 0 && el("p", `The filters hide ${counted(hidden, `${status} test`)}.`),
    !all && el("p.muted", `No test is ${status}.`),
  );
}
