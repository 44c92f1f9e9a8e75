// A card for each suite: its days without a failure, and how its latest run in each context went.

const CONTEXTS_ON_A_CARD = 4;

/** Suites that failed last come first. Days are counted up to the time of the data, not of reading. */
function suiteCards(history, address, most) {
  const { runs } = scopeOf(history, address);
  const newestFirst = sortBy(runs, (column) => column.time ?? 0, true).reverse();
  const cards = [];
  for (const [name, suite] of history.suites) {
    if (address.suite && name !== address.suite) continue;
    const oldest = newestFirst.findLast((column) => hasBit(suite.appears, column.place));
    const failure = newestFirst.find(({ place }) => hasBit(suite.appears, place) && hasBit(suite.fails, place));
    if (oldest) cards.push({ name, suite, failure, since: (failure ?? oldest).time ?? 0 });
  }
  const shown = sortBy(cards, (card) => (card.failure ? card.since : null), false).slice(0, most);
  const more = cards.length > most && el("p.caption", `and ${counted(cards.length - most, "more suite")}`);
  return el(".suite-cards", shown.map((card) => suiteCard(history, card, newestFirst)), more);
}

function suiteCard(history, { name, suite, failure, since }, newestFirst) {
  const latest = new Map();
  for (const column of newestFirst.filter(({ place }) => hasBit(suite.appears, place))) {
    const context = Object.values(column.labels).join(" ");
    if (!latest.has(context)) latest.set(context, column);
  }
  const isFailing = ([, { place }]) => hasBit(suite.fails, place);
  const contexts = sortBy([...latest], (entry) => `${1 - isFailing(entry)}${entry[0]}`, true);
  const results = contexts.slice(0, CONTEXTS_ON_A_CARD).map(([context, column]) => {
    let [passed, ran] = [0, 0];
    for (const test of suite.tests) {
      const code = history.code(test, column.place) & (PASS_BIT | FAIL_BIT);
      passed += code === PASS_BIT;
      ran += code !== 0;
    }
    const { tone, sign } = OUTCOMES[!ran ? 0 : passed < ran ? FAIL_BIT : PASS_BIT];
    const word = `${context} ${figure(passed)}/${figure(ran)}${context ? "" : " passed"}`.trim();
    return el("span", { title: `Passed at the first attempt in ${runSummary(column)}` }, badge({ tone, sign, word }));
  });
  const days = contexts.some(isFailing) ? 0 : Math.max(0, Math.floor((history.asOf - since) / DAY));
  const title = name || (history.suites.size > 1 ? "other tests" : "any test");
  const more = contexts.length > results.length && el("span.caption", `+${contexts.length - results.length}`);
  return el(
    `.card.suite-card.${failure && !days ? "bad" : "good"}`,
    el(".days", figure(days)),
    el(".about", el("span.muted", `${days === 1 ? "day" : "days"} without a failure in `), el("b", title)),
    el(".badges", results, more),
  );
}
