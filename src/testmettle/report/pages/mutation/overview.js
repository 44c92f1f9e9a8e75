// The first view: the score, its trend, and the files.

function overviewView(session, address) {
  const { files, tally } = session.scope(address);
  const top = el(".overview-top", scoreCard(session, tally, address), trendCard(session));
  if (!files.length) return el(".view.scrolls", warnings(session), top, nothingMatches(session, address));
  const [map, table] = [mapCard(files), filesTable(files, address)];
  const view = el(".view.scrolls", warnings(session), top, el(".overview-files", map, table));
  return Object.assign(view, { draw: () => Promise.all([table.draw(), map.draw()]) });
}

function warnings({ untried, failedControls: { count, named } }) {
  const subjects = `${named.join(", ")}${count > named.length ? ` and ${figure(count - named.length)} more` : ""}`;
  return [
    untried > 0 && el("p.note.warn", `This session stopped early, with ${counted(untried, "mutation")} untried.`),
    count > 0 && el("p.note.warn", `The tests fail with nothing mutated in ${subjects}, so verdicts there mean little.`),
  ];
}

function scoreCard(session, { counts, caught, alive, open, total, score }, address) {
  const listed = (changes, ...text) => el("a", { href: addressWith({ view: "mutations", sort: null, verdict: null, since: null, ...changes }) }, text);
  const parts = { killed: caught, accepted: counts.accepted, inconclusive: counts.inconclusive, unreached: counts.unreached, survived: counts.survived };
  const segment = ([name, count]) => count > 0 && el(`span.${VERDICTS[name].tone}`, { style: { flex: count } });
  const leftOut = ["accepted", "inconclusive"].filter((name) => counts[name]).map((name) => `${figure(counts[name])} ${name}`);
  const isNarrowed = address.path || address.operator;
  const { base } = session;
  const { changes } = session.scope(address);
  const points = base && !isNarrowed && base.is_comparable && base.score !== null && score !== null ? 100 * score - base.score : 0;
  return el(
    "section.card.score-card",
    el("h3", isNarrowed ? "Score under these filters" : "Score"),
    el(
      ".headline",
      el("span.big", percent(score)),
      Math.abs(points) >= 0.05 && badge({ tone: points > 0 ? "good" : "bad", sign: points > 0 ? "↑" : "↓", word: `${Math.abs(points).toFixed(1)} points` }),
      el("span.muted", `${figure(caught)} caught of ${figure(caught + alive)}`, leftOut.length > 0 && `, besides ${leftOut.join(" and ")}`),
    ),
    el(".verdict-bar", { "aria-hidden": true }, Object.entries(parts).map(segment)),
    el(
      "p",
      open > 0 ? listed({ verdict: OPEN.filter((name) => counts[name]).join(",") }, `${counted(open, "open mutation")} to look at`) : total > 0 && "No mutation is left open",
    ),
    base &&
      el(
        "p",
        el("span.muted", { title: base.session_id }, `Since the session of ${sessionName(base)}: `),
        changes.new ? listed({ since: "new" }, `${figure(changes.new)} newly open`) : "none newly open",
        changes.caught > 0 && [", ", listed({ since: "caught" }, `${figure(changes.caught)} newly caught`)],
      ),
  );
}

/** The name first, since the end of a line is what gets cut off. */
function pathLabel(path, line) {
  const cut = path.lastIndexOf("/") + 1;
  return [el("span.file-name", path.slice(cut), line && `:${line}`), cut > 0 && el("span.muted", ` ${path.slice(0, cut)}`)];
}

function filesTable(files, address) {
  const count = (title, value) => ({ title, width: "56px", numeric: true, key: value, cell: (item) => figure(value(item)) });
  return virtualTable({
    items: files,
    address,
    sortedBy: "open",
    label: "Files",
    link: ({ file }) => ({ href: addressWith({ view: "source", file: file.path, sort: null }), title: file.path }),
    columns: [
      { title: "File", width: "minmax(0, 1fr)", key: ({ file }) => file.path, ascending: true, cell: ({ file }) => pathLabel(file.path) },
      count("Open", ({ tally }) => tally.open),
      count("Total", ({ tally }) => tally.total),
      {
        title: "Score",
        width: "var(--score-width)",
        numeric: true,
        ascending: true,
        key: ({ tally }) => tally.score,
        cell: ({ tally }) => [percent(tally.score), meter(tally.score ?? 0, scoreTone(tally.score))],
      },
    ],
  });
}
