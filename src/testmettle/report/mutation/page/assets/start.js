// Opens the mutation page.

async function start() {
  const session = new Session(await loadPart("index"));
  const view = (title, make, filters) => ({ title, filters, make: (address) => make(session, address) });
  const byMutation = session.count ? mutationFilters(session) : null;
  const views = session.count
    ? {
        overview: view("Overview", overviewView, byMutation),
        source: view("Source", sourceView, byMutation),
        mutations: view("Mutations", mutationsView, byMutation),
        tests: view("Tests", testsView, filterBar(searchControl("q", "Search tests by name", "Search tests"))),
      }
    : { empty: { ...view("", emptySession), isTab: false } };
  const about = [counted(session.count, "mutation"), `in ${duration(1000 * session.seconds)}`].join(" ");
  await runPage({
    name: session.name,
    subtitle: el("span", { title: `Session ${session.own.session_id}` }, [about, sessionName(session.own), session.tool].join(" · ")),
    views,
    detail: (address) => (address.test ? testDetail(session, address) : mutationDetail(session, address)),
    selection: ["mutation", "test", "line"],
    local: ["sort"],
  });
}

function emptySession(session) {
  return el(".view.padded", warnings(session), emptyState("This session has no mutations", "Nothing was selected, or the run stopped before its first result."));
}
