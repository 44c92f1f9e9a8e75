// The first view: the score, its trend, and the files.

const FEW_FILES = 30; // With no more than these, there is room for their subjects.

async function overviewView(session, address) {
  const { files, tally } = session.scope(address);
  const top = el(".overview-top", scoreCard(session, tally, address), trendCard(session));
  if (!files.length) return el(".view.scrolls", warnings(session), top, nothingMatches(session, address));
  const isFew = files.length <= FEW_FILES;
  if (isFew) await loadPart("subjects");
  const shown = isFew ? files.map((one) => ({ ...one, subjects: subjectsOf(session, one, address) })) : files;
  const subjects = isFew ? shown.flatMap((one) => one.subjects) : [];
  const map = mapCard(shown);
  const tables = [scoreTable("File", files, address), isFew && scoreTable("Subject", subjects, address)].filter(Boolean);
  const view = el(".view.scrolls", warnings(session), top, el(".overview-files", map, el(".overview-tables", tables)));
  return Object.assign(view, { draw: () => Promise.all([map, ...tables].map((part) => part.draw())) });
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

/** Of files or of subjects. */
function scoreTable(title, items, address) {
  const count = (title, hint, value) => ({ title, hint, width: "56px", numeric: true, key: value, cell: (item) => figure(value(item)) });
  const label = ({ file, name }) => (name ? [el("span.file-name", name), el("span.muted", ` ${file.path.split("/").at(-1)}`)] : pathLabel(file.path));
  return virtualTable({
    items,
    address,
    sortedBy: "open",
    label: `${title}s`,
    link: (item) => ({ href: sourceAddress(item), title: item.file.path }),
    columns: [
      { title, width: "minmax(0, 1fr)", key: ({ file, name }) => name ?? file.path, ascending: true, cell: label },
      count("Open", "Alive or inconclusive, and not accepted", ({ tally }) => tally.open),
      count("Total", null, ({ tally }) => tally.total),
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
