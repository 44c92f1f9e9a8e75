// A view for a screen on a wall: large, with nothing to operate.

const KIOSK_ROWS = 8;
const KIOSK_RELOAD_MINUTES = 5;

function kioskView(history, address) {
  const { tests, columns, mask } = scopeOf(history, address);
  const board = (status, title, allClear) => {
    const tallies = tests.filter((test) => history.statusOf(test) === status).map((test) => history.tally(test, mask));
    const row = (tally) =>
      el(
        "a.entry",
        { href: addressWith({ view: null, test: history.idOf(tally.test) }) },
        el("span.cell", testName(history, tally.test)),
        resultStrip(history, tally.test, columns, 10),
        el("span.cell.numeric", percent(failureRate(tally))),
      );
    const { tone, sign } = STATUSES[tallies.length ? status : "stable"];
    return el(
      `section.card.board.${tone}`,
      el("h2", el("span.toned", `${sign} ${figure(tallies.length)}`), ` ${title}`),
      sortBy(tallies, failureRate, false).slice(0, KIOSK_ROWS).map(row),
      tallies.length > KIOSK_ROWS && el("p.muted", `and ${figure(tallies.length - KIOSK_ROWS)} more`),
      !tallies.length && el("p.muted", allClear),
    );
  };
  const view = el(
    ".view.scrolls.kiosk",
    el(".banner", el("h2", history.name), el("span.muted", `as of ${moment(history.asOf)}`), el("a", { href: addressWith({ view: null }) }, "Leave the kiosk")),
    suiteCards(history, address, 6),
    el(".boards", board("broken", "broken now", "No test is broken."), board("flaky", "flaky", "No test is flaky.")),
  );
  // A job may have replaced the file since.
  setTimeout(() => view.isConnected && location.reload(), KIOSK_RELOAD_MINUTES * 60_000);
  return view;
}
