// @ts-check
// Opens the mutation page.

import { filterBar, searchControl } from "../../../pages/assets/controls.js";
import { el, emptyState } from "../../../pages/assets/dom.js";
import { loadPart } from "../../../pages/assets/parts.js";
import { withCode } from "../../../pages/assets/prose.js";
import { runPage } from "../../../pages/assets/shell.js";
import { counted, duration } from "../../../pages/assets/words.js";
import { mutationDetail } from "./detail.js";
import { findingsView } from "./findings.js";
import { mutationsView } from "./mutations.js";
import { overviewView } from "./overview.js";
import { loadScope, mutationFilters } from "./scope.js";
import { Session, sessionName } from "./session.js";
import { sourceView } from "./source.js";
import { testDetail, testsView } from "./tests.js";

/** @import { Address } from "../../../pages/assets/address.js" */
/** @import { Tab, View } from "../../../pages/assets/shell.js" */

async function start() {
  const session = new Session(await loadPart("index"));
  const { name, stamp, seconds, tool, notices } = session.index;
  const about = `${counted(session.count, "mutation")} in ${duration(1000 * seconds)}`;
  await runPage({
    name,
    subtitle: el("span", { title: `Session ${stamp.id}` }, [about, sessionName(stamp), tool].join(" · ")),
    notices: notices.map(([tone, sentence]) => el(`p.note.${tone}`, withCode(sentence))),
    views: session.count ? viewsOf(session) : { empty: { title: "", make: emptySession } },
    load: (address) => loadScope(session, address),
    detail: (address) => (address.test ? testDetail(session, address.test) : mutationDetail(session, address)),
    selection: ["mutation", "test", "line"],
  });
}

/** @param {Session} session @returns {Record<string, Tab>} */
function viewsOf(session) {
  const byMutation = mutationFilters(session);
  /** @type {(title: string, make: (session: Session, address: Address) => View | Promise<View>) => Tab} */
  const tab = (title, make) => ({ title, filters: byMutation, make: (address) => make(session, address) });
  return {
    overview: tab("Overview", overviewView),
    findings: tab("Findings", findingsView),
    source: tab("Source", sourceView),
    mutations: tab("Mutations", mutationsView),
    tests: { ...tab("Tests", testsView), filters: filterBar(searchControl("q", "Search tests by name", "Search tests")) },
  };
}

function emptySession() {
  return el(".view", emptyState("This session has no mutations", "Nothing was selected, or the run stopped before its first result."));
}

start();
