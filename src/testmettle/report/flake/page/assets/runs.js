// A run in words, and its links.

const DAY = 86_400;
const ARTIFACT_DAYS = "30"; // GitLab's default.

function shortRevision(revision) {
  return /^[0-9a-f]{40,64}$/.test(revision) ? revision.slice(0, 10) : revision;
}

function labelsText(labels) {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`).join(" ");
}

/** A bundle does not say how long artifacts are kept, so the reader may. */
function hasExpired(column, address) {
  const days = parseInt(address.keep ?? ARTIFACT_DAYS, 10);
  return Boolean(column.url || column.artifacts) && Date.now() / 1000 - column.time > days * DAY;
}

function runLink(column) {
  return [column.artifacts, column.url].find(isWebAddress);
}

function runSummary(column) {
  const parts = [
    column.pipeline ? `pipeline ${column.pipeline}` : `run ${column.id}`,
    moment(column.time),
    column.branch,
    shortRevision(column.revision),
    labelsText(column.labels),
    column.interrupted && "interrupted",
    column.outage && "outage",
  ];
  return parts.filter(Boolean).join(" · ");
}

function runFacts(column, address) {
  const expired = hasExpired(column, address) && el("span.muted", "artifacts have probably expired");
  const links = [outsideLink(column.artifacts, "Artifacts"), outsideLink(column.url, "Pipeline"), expired];
  const trouble = [
    column.interrupted && "Interrupted: some tests did not run.",
    column.outage && "An outage: most tests failed, so it counts against none.",
  ];
  return facts(
    ["Run", [column.id, column.pipeline && ` in pipeline ${column.pipeline}`]],
    ["Links", links.some(Boolean) && el(".badges", links)],
    ["When", moment(column.time)],
    ["Revision", column.revision && [el("code", column.revision), column.dirty && " with edits"]],
    ["Branch", column.branch],
    ["Context", labelsText(column.labels)],
    ["Job", [column.job, column.runner && `on ${column.runner}`].filter(Boolean).join(" ")],
    ["Took", column.seconds && duration(1000 * column.seconds)],
    ["Tests", `${figure(column.failed ?? 0)} of ${figure(column.ran ?? 0)} failed`],
    ["Note", trouble.filter(Boolean).join(" ")],
  );
}

/** A run has a column for each context that it has results in. A row's own is the one in which it has a result. */
function columnOfRun(history, id, test) {
  const columns = history.columns.filter((column) => column.id === id);
  return columns.find((column) => test >= 0 && history.code(test, column.place)) ?? columns[0];
}

/** A test's latest results, oldest first. */
function resultStrip(history, test, columns, most, link) {
  const latest = [];
  for (let at = columns.length - 1; at >= 0 && latest.length < most; at--) {
    if (history.code(test, columns[at].place)) latest.unshift(columns[at]);
  }
  const mark = (column) => {
    const { mark: kind, word } = history.outcome(test, column.place);
    const title = `${word}: ${runSummary(column)}`;
    return link ? el(`a.mark.${kind}`, { ...link(column), title, "aria-label": title }) : el(`span.mark.${kind}`);
  };
  return el("span.strip", latest.map(mark));
}

/** The name first, since the end of a line is what gets cut off. */
function testName(history, test, { withSuite = false } = {}) {
  const place = [history.moduleOf(test), withSuite && history.suiteOf(test)].filter(Boolean).join(" · ");
  const marks = history.marksOf(test).map((mark) => MARKS[mark]);
  return [
    marks.map(({ tone, sign, word }) => el(`span.tag.${tone}`, { title: word, role: "img", "aria-label": word }, sign)),
    el("span.test-name", history.tests.name[test]),
    place && el("span.muted", ` ${place}`),
  ];
}
