// Failure messages, grouped across tests. Numbers, addresses and ids do not tell two messages apart.

const TESTS_UNDER_A_MESSAGE = 100;

/** The kinds of message that these tests gave in these columns, commonest first. */
async function messageKinds(wantsTest, mask) {
  const kinds = (await loadPart("messages")).map(({ text, uses }, number) => {
    const kind = { number, text, uses: [], count: 0, last: 0 };
    for (const [test, places] of uses) {
      if (!wantsTest(test)) continue;
      let count = 0;
      for (const place of places) count += hasBit(mask, place);
      if (!count) continue;
      kind.uses.push({ test, places, count });
      kind.count += count;
      kind.last = Math.max(kind.last, places.findLast((place) => hasBit(mask, place)));
    }
    return kind;
  });
  return sortBy(kinds.filter((kind) => kind.count), (kind) => kind.count, false);
}

function kindsInScope(history, address) {
  const { tests, mask } = scopeOf(history, address);
  const wanted = new Set(tests);
  return messageKinds((test) => wanted.has(test), mask);
}

async function messagesView(history, address) {
  const kinds = await kindsInScope(history, address);
  if (!kinds.length) {
    return el(".view", emptyState("No failure messages", "No test failed with a message in these runs. Bundles from other tools have none."));
  }
  const lastSeen = (kind) => history.columns[kind.last].time ?? null;
  const table = virtualTable({
    items: kinds,
    address,
    sortedBy: "failures",
    label: "Failure messages",
    link: (kind) => selecting({ message: String(kind.number) }),
    columns: [
      { title: "Message", width: "minmax(0, 1fr)", cell: (kind) => el("code", kind.text.trim().slice(0, 300)) },
      { title: "Failures", width: "72px", numeric: true, key: (kind) => kind.count, cell: (kind) => figure(kind.count) },
      { title: "Tests", width: "52px", numeric: true, key: (kind) => kind.uses.length, cell: (kind) => figure(kind.uses.length) },
      { title: "Last seen", width: "88px", numeric: true, wide: true, key: lastSeen, cell: (kind) => lastSeen(kind) && shortDay(lastSeen(kind)) },
    ],
  });
  const caption = el("p.caption", "Messages that differ only in numbers, addresses or ids are one kind. The latest of each is shown.");
  return Object.assign(el(".view", table, caption), { draw: table.draw });
}

async function messageDetail(history, address) {
  const kind = (await kindsInScope(history, address)).find(({ number }) => String(number) === address.message);
  if (!kind) return null;
  const uses = sortBy(kind.uses, ({ count }) => count, false);
  const entry = ({ test, count }) =>
    el("li", el("a", selecting({ test: history.idOf(test) }), history.idOf(test)), el("span.muted", ` × ${figure(count)}`));
  return [
    el(".title", el("h2", `${counted(kind.count, "failure")} in ${counted(uses.length, "test")}`)),
    el("pre.block", kind.text),
    section(
      "Tests",
      el("ul.plain-list", uses.slice(0, TESTS_UNDER_A_MESSAGE).map(entry)),
      uses.length > TESTS_UNDER_A_MESSAGE && el("p.caption", `and ${figure(uses.length - TESTS_UNDER_A_MESSAGE)} more`),
    ),
  ];
}
