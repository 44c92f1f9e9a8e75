// The list of mutations, and the panel for one.

const TESTS_UNFOLDED = 5;

function mutationsView(session, address) {
  const { mutations } = session.scope(address);
  if (!mutations.length) return el(".view", nothingMatches(session, address));
  const { at } = session.details;
  const isStacked = matchMedia("(max-width: 520px)").matches;
  const table = virtualTable({
    items: mutations,
    address,
    label: "Mutations",
    height: isStacked ? 46 : 30,
    load: (numbers) => session.details.load([...numbers]),
    link: (number) => selecting({ mutation: at(number).id }),
    columns: [
      { title: "Verdict", width: "var(--verdict-width)", cell: (number) => badge(VERDICTS[session.verdictOf(number)]) },
      { title: "Place", width: "minmax(88px, 22%)", cell: (number) => pathLabel(session.fileOf(number).path, at(number).line) },
      { title: "Edit", width: "minmax(0, 1fr)", cell: (number) => [changeTag(session, number), briefEdit(at(number).diff)] },
      session.hasJournal && { title: "Operator", width: "150px", wide: true, cell: (number) => el("span.muted", session.operatorOf(number)) },
    ].filter(Boolean),
  });
  table.classList.toggle("stacked", isStacked);
  const select = async ({ mutation }) => {
    const row = mutations.indexOf(await session.find(mutation));
    if (row >= 0) await table.reveal(row);
  };
  return Object.assign(el(".view", table, el("p.caption", counted(mutations.length, "mutation"))), { draw: table.draw, select });
}

function changeTag(session, number) {
  const change = session.changeOf(number);
  return change && el(`span.tag.${change.tone}`, { title: change.word }, change === CHANGES.new ? "new" : "now caught");
}

/** Sentences quote code in backticks. */
function withCode(sentence) {
  return sentence.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? el("code", piece) : piece));
}

async function mutationDetail(session, address) {
  const number = await session.find(address.mutation);
  if (number < 0) return null;
  const [tests] = await Promise.all([loadPart("tests"), session.details.load([number])]);
  const detail = session.details.at(number);
  const { path } = session.fileOf(number);
  const verdict = session.verdictOf(number);
  const inSource = addressWith({ view: "source", file: path, sort: null, test: null });
  return [
    el(
      ".title",
      el("h2", detail.subject),
      el("p", el("a", { href: inSource }, path, detail.line && `:${detail.line}`), session.operatorOf(number) && el("span.muted", ` · ${session.operatorOf(number)}`)),
      el(".badges", badge(VERDICTS[detail.verdict]), verdict === "accepted" && badge(VERDICTS.accepted), session.changeOf(number) && badge(session.changeOf(number))),
    ),
    diffBlock(detail),
    detail.explanation && el(`p.note.${VERDICTS[verdict].tone}`, withCode(detail.explanation)),
    detail.accepted && section("Accepted because", el("p", detail.accepted)),
    detail.limit && el("p", `It ran for longer than its limit of ${duration(1000 * detail.limit)}.`),
    testsOfMutation(session, detail, tests),
    detail.controls && section("Tests that also fail unmutated", detail.controls.map(controlSentence)),
    detail.output && section("What the tests said", el("pre.block", detail.output)),
    session.isOurs && section("In a terminal", el("pre.block", commandsFor(detail.id, OPEN.includes(verdict)))),
  ];
}

function commandsFor(id, isOpen) {
  return [`mettle show ${id}`, `mettle run ${id}`, isOpen && `mettle accept ${id} --reason '…'`].filter(Boolean).join("\n");
}

function controlSentence({ test, runs_with, failures_with, runs_without, failures_without, confirmed }) {
  const counts = `failed ${failures_with} of ${counted(runs_with, "run")} with the mutation, and ${failures_without} of ${runs_without} without`;
  return el("p", el("code", test), ` ${counts}, which ${confirmed ? "counts" : "does not count"} as a catch.`);
}

function testsOfMutation(session, { verdict, tests: named = [], testCount }, tests) {
  if (!named.length) return null;
  const all = counted(testCount, "test");
  const titles = {
    survived: session.hasJournal ? `Missed by ${all}` : `Missed by the ${all} of its subject`,
    inconclusive: `Run by ${all}`,
  };
  const title = titles[verdict] ?? (session.hasMatrix ? `Caught by ${all}` : "Caught by");
  const entry = ({ id, status }) =>
    el("li", el("a", { ...selecting({ test: id }), title: id }, testLabel(session, id)), status && status !== "stable" && [" ", badge(STATUSES[status])]);
  const list = (numbers) => el("ul.plain-list", numbers.map((test) => entry(tests[test])));
  const unnamed = testCount > named.length && el("p.caption", `and ${figure(testCount - named.length)} more`);
  const rest = el("details", el("summary", `${figure(testCount - TESTS_UNFOLDED)} more`), list(named.slice(TESTS_UNFOLDED)), unnamed);
  return section(title, list(named.slice(0, TESTS_UNFOLDED)), testCount > TESTS_UNFOLDED && rest);
}
