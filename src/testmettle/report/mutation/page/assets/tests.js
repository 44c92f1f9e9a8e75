// The view by test: what each one catches, what it alone catches, and whether it can be trusted.

const MUTATIONS_UNDER_A_TEST = 100;

/** A file stands for a test when the mutation breaks its import. */
function testLabel({ isOurs }, id) {
  const cut = isOurs ? id.indexOf("::") : -1;
  if (cut < 0) return [id, isOurs && el("span.muted", " as it is collected")];
  return [el("span.file-name", id.slice(cut + 2)), el("span.muted", ` ${id.slice(0, cut)}`)];
}

async function testsView(session, address) {
  const all = await loadPart("tests");
  const matches = matcher(address.q);
  const tests = address.q ? all.filter((test) => matches(test.id.toLowerCase())) : all;
  if (!tests.length) return el(".view", emptyState("No tests", all.length ? "No test's name has those words." : "The session names none."));
  const count = (title, hint, value, wide) => ({
    title,
    hint,
    wide,
    width: "68px",
    numeric: true,
    key: value,
    cell: (test) => (value(test) ? figure(value(test)) : el("span.muted", "0")),
  });
  const urgency = Object.keys(STATUSES);
  const table = virtualTable({
    items: tests,
    address,
    sortedBy: session.hasMatrix ? "alone" : "catches",
    label: "Tests",
    link: (test) => ({ ...selecting({ test: test.id }), title: test.id }),
    columns: [
      { title: "Test", width: "minmax(0, 1fr)", key: (test) => test.id, ascending: true, cell: (test) => testLabel(session, test.id) },
      all.some((test) => test.status) && {
        title: "Status",
        width: "var(--status-width)",
        ascending: true,
        key: (test) => (test.status ? urgency.indexOf(test.status) : null),
        cell: (test) => test.status && badge(STATUSES[test.status]),
      },
      count("Catches", "Mutations that it catches", (test) => test.catches),
      count("Alone", "Mutations that no other test catches", (test) => test.alone.length),
      count("Misses", "Survivors whose code it runs", (test) => test.misses, true),
    ].filter(Boolean),
  });
  const named = session.isOurs ? tests.filter((test) => test.id.includes("::")) : tests;
  return Object.assign(el(".view", table, el("p.caption", `${counted(named.length, "test")}. `, withCode(limitsOfCatches(session)))), { draw: table.draw });
}

function limitsOfCatches({ hasMatrix, hasJournal, isOurs }) {
  if (hasMatrix) return "";
  if (hasJournal) return "A trial stops at its first failure, so these are lower bounds. `mettle run --matrix` finds every catch.";
  return `${isOurs ? "Without its journal, a" : "A"} session names a killer only where a subject has one test, so these are lower bounds.`;
}

async function testDetail(session, address) {
  const test = (await loadPart("tests")).find(({ id }) => id === address.test);
  if (!test) return null;
  const [alone, first] = [test.alone, test.first].map((numbers) => numbers.slice(0, MUTATIONS_UNDER_A_TEST));
  await session.details.load([...alone, ...first]);
  const entry = (number) => {
    const { id, line, diff } = session.details.at(number);
    return el("li", el("a.caught-entry", selecting({ mutation: id }), el("span.cell", pathLabel(session.fileOf(number).path, line)), el("span.cell", briefEdit(diff))));
  };
  const listed = (title, shown, { length }) =>
    length > 0 && section(`${title} ${counted(length, "mutation")}`, el("ul.plain-list", shown.map(entry)), length > shown.length && el("p.caption", `and ${figure(length - shown.length)} more`));
  const bounded = (count) => (session.hasMatrix ? counted(count, "mutation") : count ? `at least ${counted(count, "mutation")}` : "none known");
  return [
    el(".title", el("h2", test.id), test.status && el(".badges", badge(STATUSES[test.status]))),
    test.status && test.status !== "stable" && el(`p.note.${STATUSES[test.status].tone}`, `Flake history: ${test.reason}.`),
    facts(
      ["Catches", bounded(test.catches)],
      ["Alone", bounded(test.alone.length)],
      ["Misses", `${counted(test.misses, "survivor")} whose code it runs`],
    ),
    listed("It alone catches", alone, test.alone),
    listed("It was the first to catch", first, test.first),
  ];
}
