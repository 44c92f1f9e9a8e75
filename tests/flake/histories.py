"""Histories in memory, with no report and no database: quick enough to try many."""

from dataclasses import dataclass, field

from testmettle.flake import model
from testmettle.flake.history import Column, History, Series
from testmettle.flake.model import DAY, Context, Run
from testmettle.flake.status.measures import measure
from testmettle.flake.status.rules import judge

OUTCOMES = {
    "P": model.PASSED,
    "F": model.FAILED,
    "S": model.SKIPPED,
    "R": model.PASSED_ON_RETRY,
    "A": model.FAILED_AFTER_PASSING,
    "X": model.FAILED_EVERY_RETRY,
}
CROWD = [f"other{number}" for number in range(12)]


@dataclass
class Story:
    """Runs are named r0, r1 and so on. A letter is the outcome of the test `t`; a small one is in an outage."""

    runs: list = field(default_factory=list)
    commit: int = 0
    time: float = 0

    def run(self, outcomes, commit=None, labels=None, branch="main", **facts):
        if isinstance(outcomes, str):
            outcomes = {"t": outcomes.upper()} | dict.fromkeys(CROWD, "F" if outcomes.islower() else "P")
        self.time += 60
        name, context = f"r{len(self.runs)}", Context.labelled(labels or {})
        facts |= {"happened_at": self.time, "uploaded_at": self.time, "revision": commit, "branch": branch}
        self.runs.append((Run(key=name, run_id=name, context=context, **facts), outcomes))
        return self

    def commits(self, *words, **systems):
        """Commits c0, c1 and so on: one for each letter. With several words, each commit has a run for each.

        A keyword gives the runs the label `os`. At `-` nothing runs, and at `|` two months go by.
        """
        rows = [(word, None) for word in words] + [(word, {"os": name}) for name, word in systems.items()]
        for letters in zip(*(word for word, _ in rows), strict=True):
            if "|" in letters:
                self.time += 60 * DAY
                continue
            for letter, (_, labels) in zip(letters, rows, strict=True):
                if letter != "-":
                    self.run(letter, f"c{self.commit}", labels)
            self.commit += 1
        return self

    def history(self):
        contexts, columns, series = {}, [], {}
        for run, outcomes in self.runs:
            column = Column(run, contexts.setdefault(run.context, len(contexts)))
            column.count(bytes(map(OUTCOMES.get, outcomes.values())))
            for name, letter in outcomes.items():
                one = series.setdefault(name, Series(len(series), model.Test(name, "s", "c", name)))
                one.columns.append(len(columns))
                one.outcomes.append(OUTCOMES[letter])
                one.milliseconds.append(len(columns))
            columns.append(column)
        runs = [run for run, _ in self.runs]
        return History(runs, dict(enumerate(contexts)), columns, list(series.values()), "main", 30)

    def of(self, name="t"):
        history = self.history()
        return history, next(series for series in history.series if series.test.name == name)

    def judgement(self, name="t"):
        return judge(*self.of(name))

    def status(self):
        return self.judgement().status

    def measures(self):
        return measure(*self.of())


def commits(*words, **systems):
    return Story().commits(*words, **systems)
