"""The mutation-testing-report JSON that Stryker's viewer and dashboard read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

from testmettle.model.trials import Verdict
from testmettle.mutation.text import shared_ends
from testmettle.report.mutation.formats._report import Report, as_json
from testmettle.results.entries import SubjectEntry
from testmettle.results.mutants import Mutant

FILE_NAME = "mutation-report.json"
# Stryker leaves a runtime error out of the score, as we do an inconclusive mutation. A crash is a catch.
STATUSES = {
    Verdict.KILLED: "Killed",
    Verdict.TIMED_OUT: "Timeout",
    Verdict.CRASHED: "Killed",
    Verdict.SURVIVED: "Survived",
    Verdict.UNREACHED: "NoCoverage",
    Verdict.INCONCLUSIVE: "RuntimeError",
}
THRESHOLDS = {"high": 80, "low": 60}  # They only choose the viewer's colours.
LONGEST_FILE = 1_000_000  # Lines. A damaged session must not have us pad a file without end.


class Listing:
    """A file's text, and where each subject is in it. From the session alone, if the file has changed or is absent."""

    def __init__(self, subjects: Sequence[SubjectEntry], current: str | None, is_ours: bool) -> None:
        self.starts: dict[str, int] = {}
        self.lines = current.split("\n") if current is not None and is_ours else []
        if not all(self._holds(subject) for subject in subjects):
            self.lines = []
        for subject in sorted(subjects, key=lambda subject: subject.first_line or 0):
            first = subject.first_line or 1
            if not self._holds(subject):
                self.lines += [""] * (min(first, LONGEST_FILE) - 1 - len(self.lines))
                first = len(self.lines) + 1
                self.lines += subject.source.split("\n")
            self.starts[subject.identification] = first

    def _holds(self, subject: SubjectEntry) -> bool:
        first, lines = (subject.first_line or 1) - 1, subject.source.split("\n")
        return self.lines[first : first + len(lines)] == lines

    def edit(self, mutant: Mutant) -> dict[str, Any]:
        first = self.starts[mutant.subject.identification]
        if change := mutant.change:
            shift = first - (mutant.subject.first_line or 0)
            start, end = ((line + shift, column) for line, column in (change.start, change.end))
            replacement = change.replacement
        else:
            old, new = mutant.subject.source, mutant.source
            head, tail = shared_ends(old, new)
            start, end = (
                (first + old.count("\n", 0, at), at - old.rfind("\n", 0, at) - 1) for at in (head, len(old) - tail)
            )
            replacement = new[head : len(new) - tail]
        return {"location": {"start": self._position(*start), "end": self._position(*end)}, "replacement": replacement}

    def _position(self, line: int, column: int) -> dict[str, int]:
        """Count a column as the viewer's JavaScript does, in UTF-16 units."""
        before = self.lines[line - 1][:column]
        return {"line": line, "column": len(before.encode("utf-16-le", "surrogatepass")) // 2 + 1}


class TestNumbers(dict[str, str]):
    """Short ids, since each mutation lists all the tests that cover it."""

    def of(self, tests: Iterable[str]) -> list[str]:
        return [self.setdefault(test, str(len(self))) for test in tests]

    def by_file(self) -> dict[str, Any]:
        files = defaultdict(list)
        for test, number in self.items():
            path, separator, name = test.partition("::")
            is_node_id = bool(separator) and ":" not in path
            files[path if is_node_id else ""].append({"id": number, "name": name if is_node_id else test})
        return {path: {"tests": tests} for path, tests in files.items()}


def render(report: Report) -> str:
    is_ours, tests = report.review.run.is_ours, TestNumbers()
    subjects: defaultdict[str, list[SubjectEntry]] = defaultdict(list)
    for subject in report.review.subjects:
        subjects[subject.path].append(subject)
    listings = {path: Listing(found, report.read_source(path), is_ours) for path, found in subjects.items()}
    mutants = defaultdict(list)
    for mutant in report.review.mutants:
        mutants[mutant.path].append(_mutant(mutant, tests) | listings[mutant.path].edit(mutant))
    language = "python" if is_ours else "ruby"
    files = {
        path: {"language": language, "source": "\n".join(listing.lines), "mutants": mutants[path]}
        for path, listing in listings.items()
    }
    framework = {"name": "mettle", "version": version("testmettle")}
    whole = {"schemaVersion": "2", "thresholds": THRESHOLDS, "framework": framework}
    return as_json(whole | {"files": files, "testFiles": tests.by_file()}, indent=None)


def _mutant(mutant: Mutant, tests: TestNumbers) -> dict[str, Any]:
    fields = {
        "id": mutant.id,
        "mutatorName": mutant.operator or "mutation",
        "status": STATUSES[mutant.verdict] if mutant.accepted is None else "Ignored",
        "duration": round(mutant.runtime * 1000),
        "coveredBy": tests.of(mutant.tests),
    }
    if killers := mutant.killers or ([mutant.killer] if mutant.killer else []):
        fields["killedBy"] = tests.of(killers)
    if not mutant.is_caught:
        fields["statusReason"] = mutant.explanation if mutant.accepted is None else mutant.accepted
    return fields
