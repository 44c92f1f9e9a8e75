// @ts-check
// Opens the flake page.

import { el, emptyState } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { withCode } from "../../../pages/assets/prose.js";
import { runPage } from "../../../pages/assets/shell.js";
import { counted, moment } from "../../../pages/assets/words.js";
import { flakeDetail } from "./detail.js";
import { heatmapView } from "./heatmap.js";
import { FlakeHistory } from "./history.js";
import { kioskView } from "./kiosk.js";
import { leaderboardView } from "./leaderboard.js";
import { messagesView } from "./messages.js";
import { flakeFilters } from "./scope.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Tab, View } from "../../../pages/assets/shell.js" */

async function start() {
  const [index, grid] = await Promise.all([loadPart("index"), loadPart("grid", "arrayBuffer")]);
  const history = new FlakeHistory(index, grid);
  await runPage({
    name: history.name,
    subtitle: [counted(history.count, "test"), counted(history.runs, "run"), `as of ${moment(history.asOf)}`].join(" · "),
    views: viewsOf(history),
    detail: (address) => flakeDetail(history, address),
    selection: ["test", "run", "context", "message"],
  });
}

/** @param {FlakeHistory} history @returns {Record<string, Tab>} */
function viewsOf(history) {
  if (!history.count) return { empty: { title: "", make: () => emptyHistory(history) } };
  const filters = flakeFilters(history);
  /** @type {(title: string, make: (history: FlakeHistory, address: Address) => View | Promise<View>) => Tab} */
  const tab = (title, make) => ({ title, filters, make: (address) => make(history, address) });
  const leaderboard = tab("Leaderboard", leaderboardView);
  if (!history.columns.length) return { leaderboard };
  return { heatmap: tab("Heatmap", heatmapView), leaderboard, messages: tab("Messages", messagesView), kiosk: tab("Kiosk", kioskView) };
}

/** @param {FlakeHistory} history */
function emptyHistory(history) {
  const title = history.runs ? `No test has a result in ${counted(history.runs, "run")}` : "The history is empty";
  return el(".view", emptyState(title, withCode("Add test reports with `mettle flake ingest`, or run `pytest --mettle-record`.")));
}

start();
