// Opens the flake page.

async function start() {
  const history = new FlakeHistory(...(await Promise.all([loadPart("index"), loadPart("grid", "arrayBuffer")])));
  const filters = history.count ? flakeFilters(history) : null;
  const view = (title, make) => ({ title, filters, make: (address) => make(history, address) });
  const hasResults = history.columns.length > 0 && history.count > 0;
  const views = {
    ...(hasResults && { heatmap: view("Heatmap", heatmapView) }),
    ...(history.count > 0 && { leaderboard: view("Leaderboard", leaderboardView) }),
    ...(hasResults && { messages: view("Messages", messagesView), kiosk: view("Kiosk", kioskView) }),
    ...(!history.count && { empty: { ...view("", emptyHistory), isTab: false } }),
  };
  const scope = [counted(history.count, "test"), counted(history.runs, "run"), `as of ${moment(history.asOf)}`];
  await runPage({
    name: history.name,
    subtitle: scope.join(" · "),
    views,
    detail: (address) => flakeDetail(history, address),
    selection: ["test", "run", "message"],
    local: ["sort"],
  });
}

function emptyHistory(history) {
  const title = history.runs ? `No test has a result in ${counted(history.runs, "run")}` : "The history is empty";
  const advice = ["Add test reports with ", el("code", "mettle flake ingest"), ", or run ", el("code", "pytest --mettle-record"), "."];
  return el(".view", emptyState(title, advice));
}
