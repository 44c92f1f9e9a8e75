// The panel for one test: its status with the evidence, and all else that is known of it.

const QUARANTINE_STAGES = {
  active: { tone: "plain", sign: "Q", word: "active" },
  expiring: { tone: "warn", sign: "Q", word: "expires soon" },
  expired: { tone: "bad", sign: "Q!", word: "expired" },
};

async function flakeDetail(history, address) {
  if (address.message) return messageDetail(history, address);
  const test = address.test ? history.find(address.test) : -1;
  const column = address.run && columnOfRun(history, address.run, test);
  if (test < 0) return column ? [el(".title", el("h2", "One run")), runFacts(column, address)] : null;

  const everywhere = history.maskOf(history.columns);
  const [kinds] = await Promise.all([messageKinds((one) => one === test, everywhere), history.details.load([test])]);
  const detail = history.details.at(test);
  const id = history.idOf(test);
  const { columns, mask } = scopeOf(history, address);
  const strip = resultStrip(history, test, columns, 75, (one) => selecting({ test: id, run: one.id }));
  return [
    el(
      ".title",
      el("h2", history.tests.name[test]),
      id !== history.tests.name[test] && el("code.muted", id),
      el(".badges", history.statusBadge(test), history.marksOf(test).map((mark) => badge(MARKS[mark]))),
    ),
    column && chosenRun(history, test, column, kinds, address),
    evidence(history, test, detail),
    detail.findings && section("Cause found by a hunt", detail.findings.map(finding)),
    detail.quarantine && section("Quarantine", detail.quarantine.map(quarantineEntry)),
    detail.protection && protection(detail.protection),
    strip.firstChild && section("Latest results, oldest first", strip, rates(history, history.tally(test, mask), detail)),
    kinds.length > 0 && failureMessages(kinds, detail),
    detail.longest > 0 && durations(detail),
    otherSuites(history, test),
  ];
}

function chosenRun(history, test, column, kinds, address) {
  const given = kinds.filter(({ uses }) => uses[0].places.includes(column.place));
  return el(
    "section.chosen-run",
    el(".badges", el("h3", "In this run"), badge(history.outcome(test, column.place))),
    runFacts(column, address),
    given.map(({ text }) => [el("p.caption", "It gave a message of this kind:"), el("pre.block", text)]),
  );
}

function evidence(history, test, { reason, measures, judgement = {} }) {
  if (history.statusOf(test) === "unrecorded") return el("p.muted", "The history has no run of this test.");
  const run = (id) => el("a", selecting({ test: history.idOf(test), run: id }), id);
  const revision = (name) => {
    const first = history.columns.find((column) => column.revision === name && history.code(test, column.place));
    const text = el("code", shortRevision(name));
    return name && (first ? el("a", selecting({ test: history.idOf(test), run: first.id }), text) : text);
  };
  const pair = ({ revision: at, context, failed_run_id: failed, passed_run_id: passed }) => [
    failed === passed ? ["Failed and passed within run ", run(failed)] : ["Failed in run ", run(failed), " and passed in run ", run(passed)],
    at && [" at ", el("code", shortRevision(at))],
    labelsText(context) && ` with ${labelsText(context)}`,
    ".",
  ];
  const regression = ({ first_bad: bad, last_good: good, contexts, failed_runs: failed }) =>
    facts(
      ["First bad commit", revision(bad)],
      ["Last good commit", revision(good) ?? "It has never passed there."],
      ["Where", contexts.map(labelsText).filter(Boolean).join("; ")],
      ["Failed runs", figure(failed)],
    );
  const sentence = reason ? `${reason[0].toUpperCase()}${reason.slice(1)}.` : "It has never failed.";
  return section(
    "Evidence",
    el(`p.note.${STATUSES[history.statusOf(test)].tone}`, sentence, measures?.runs === 0 && " It has not run lately."),
    judgement.regressions?.map(regression),
    judgement.latest_proofs?.map((proof) => el("p", pair(proof))),
    judgement.missing_label && el("p", pair(judgement.missing_label), " No label tells those jobs apart, so that proves no flakiness."),
  );
}

function finding({ cause, sentence, command, time }) {
  return [
    el("p", el("b", cause.replace("_", " ")), `: it ${sentence}.`, time > 0 && el("span.muted", ` Found on ${shortDay(time)}.`)),
    command && el("pre.block", command),
  ];
}

function quarantineEntry({ stage, expires, reason, owner, labels, pattern }) {
  return facts(
    ["Until", el(".badges", expires, badge(QUARANTINE_STAGES[stage]))],
    ["Reason", reason],
    ["Owner", owner],
    ["Only with", labelsText(labels)],
    ["Only for", pattern && el("code", pattern)],
  );
}

function protection({ catches, sentence, places }) {
  return section(
    "Protection",
    el("p", `It catches ${counted(catches, "mutation")}. ${sentence}`),
    places.length > 0 && el("code.muted", places.join(", ")),
  );
}

function rates(history, tally, { measures }) {
  const outOf = (failed, runs) => `${figure(failed)} of ${counted(runs, "run")} failed`;
  const [low, high] = measures?.failure_rate_interval.map(percent) ?? [];
  const contexts = measures?.contexts.length > 1 ? measures.contexts : [];
  return facts(
    ["Under the filters", tally.runs > 0 && outOf(tally.failed, tally.runs)],
    ["Clean passes", tally.runs > 0 && `${percent(1 - failureRate(tally))} (${passRateClass(tally)})`],
    ["Passed on retry", tally.retried > 0 && counted(tally.retried, "run")],
    [`Last ${counted(history.windowDays, "day")}`, measures?.runs > 0 && [
      `${outOf(measures.failed_runs, measures.runs)}, 95% interval ${low} to ${high}`,
      el("p.caption", "Without outages, and on the main branch if it ran there."),
      contexts.map((rate) => el("p", `${figure(rate.failed_runs)} of ${figure(rate.runs)} with ${labelsText(rate.context) || "no labels"}`)),
    ]],
    ["Fails only with", measures && labelsText(measures.tied_to)],
    ["Alone turned red", measures?.turned_red > 0 && counted(measures.turned_red, "run")],
  );
}

function failureMessages(kinds, { rarerMessages }) {
  return section(
    "Failure messages",
    kinds.map(({ text, count }) => el(".message", el("span.muted", `${figure(count)} ×`), el("pre.block", text))),
    rarerMessages && el("p.caption", `and ${counted(rarerMessages, "rarer kind")}, which \`mettle flake show --json\` lists`),
  );
}

function durations({ median, longest, timings }) {
  const most = Math.max(1, ...timings);
  const bar = (taken) => el("span", { title: duration(taken), style: { height: `${Math.max(3, (100 * taken) / most)}%` } });
  return section(
    "Duration",
    el("p", `Median ${duration(median)}, longest ${duration(longest)}.`),
    timings.length > 1 && el(".timings", { role: "img", "aria-label": `The latest ${timings.length} durations` }, timings.map(bar)),
  );
}

function otherSuites(history, test) {
  const { row } = history.tests;
  const others = [...row.keys()].filter((other) => other !== test && row[other] === row[test]);
  const entry = (other) =>
    el("li", history.statusBadge(other), " ", el("a", selecting({ test: history.idOf(other) }), history.suiteOf(other) || "no suite"));
  return others.length > 0 && section("In other suites", el("ul.plain-list", others.map(entry)));
}
