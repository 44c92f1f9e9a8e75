"""What CODEOWNERS, the hunts, the quarantine and the kill matrix add to a test of the history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from testmettle.flake.model import Test
from testmettle.flake.owners.repository import Repository
from testmettle.flake.quarantine.entries import Entry
from testmettle.model.findings import Finding
from testmettle.model.test_ids import endings, node_ending
from testmettle.model.trials import TestId
from testmettle.report.flake.findings import finding_json, finding_lines, finding_sentence
from testmettle.report.flake.quarantine import entry_json, term
from testmettle.report.flake.text import Line
from testmettle.report.mutation.matrix import loss_json, loss_sentence
from testmettle.results.matrix import Catch, Loss, Matrix, loss_without


class Notes:
    def __init__(
        self,
        findings: Sequence[Finding],
        entries: Sequence[Entry],
        matrix: Matrix | None,
        today: date,
        repository: Repository,
    ):
        self._repository = repository
        self.findings, self.entries, self.matrix, self.today = findings, entries, matrix, today
        self._findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._findings[node_ending(finding.test)].append(finding)
        self._nodes = {node_ending(test): test for test in (matrix.tests if matrix else ())}
        self._quarantined = {test for test in self._nodes.values() if any(entry.names_node(test) for entry in entries)}
        self._catches: defaultdict[TestId, list[Catch]] = defaultdict(list)
        for catch in matrix.catches if matrix else ():
            if len(catch.killers - self._quarantined) <= 1:  # No other is lost with one more test.
                for test in catch.killers:
                    self._catches[test].append(catch)

    def findings_of(self, test_id: str) -> list[Finding]:
        return [finding for ending in endings(test_id) for finding in self._findings.get(ending, ())]

    def entries_of(self, test_id: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.names(test_id)]

    @property
    def knows_owners(self) -> bool:
        return self._repository.has_owners

    def owners_of(self, test: Test) -> tuple[str, ...]:
        return self._repository.owners_of(test)

    def is_owned_by(self, test: Test, names: Iterable[str]) -> bool:
        """Tell whether CODEOWNERS or a quarantine entry gives a test to one of these. Case and `@` do not count."""
        keepers = [entry.owner for entry in self.entries_of(test.test_id)]
        owners = [
            *self.owners_of(test),
            *keepers,
            *(one for keeper in keepers if "@" in keeper for one in keeper.split()),
        ]
        return not set(map(_plain_name, owners)).isdisjoint(map(_plain_name, names))

    def on_all(self, tests: Sequence[Test], with_commands: bool = False) -> list[str]:
        """Give the notes on tests that are one finding, each note once."""
        owners = dict.fromkeys(owner for test in tests for owner in self.owners_of(test))
        notes = dict.fromkeys(note for test in tests for note in self.on(test.test_id, with_commands))
        return [*([f"Owned by {', '.join(owners)}."] if owners else []), *notes]

    def node_of(self, test_id: str) -> TestId | None:
        """Name the test as the matrix does."""
        return next(filter(None, map(self._nodes.get, endings(test_id))), None)

    def loss_of(self, test_id: str) -> Loss | None:
        node = self.node_of(test_id)
        return loss_without(self._catches[node], [node], self._quarantined) if node else None

    def on(self, test_id: str, with_commands: bool = False) -> Iterator[str]:
        for finding in self.findings_of(test_id):
            yield f"A hunt found the cause, {finding.cause}: it {finding_sentence(finding)}."
            if with_commands:
                yield f"  {finding.command}"
        for entry in self.entries_of(test_id):
            yield f"Quarantine: {term(entry, self.today)}."
        if loss := self.loss_of(test_id):
            yield loss_sentence(loss)

    def json(self, test: Test) -> dict[str, object]:
        test_id = test.test_id
        return {
            "owners": list(self.owners_of(test)),
            "findings": list(map(finding_json, self.findings_of(test_id))),
            "quarantine": [entry_json(entry, self.today) for entry in self.entries_of(test_id)],
            **loss_json(self.loss_of(test_id)),
        }

    def other_findings(self, listed: Iterable[str]) -> list[Finding]:
        shown = {finding for test_id in listed for finding in self.findings_of(test_id)} if self.findings else set()
        return [finding for finding in self.findings if finding not in shown]

    def other_findings_lines(self, findings: Sequence[Finding]) -> Iterator[Line]:
        if findings:
            yield "", None
            yield "Found by hunts, whose runs are no part of the history:", None
        for finding in findings:
            yield from finding_lines(finding)
            if loss := self.loss_of(node_ending(finding.test)):
                yield f"{'':11}{loss_sentence(loss)}", None


def _plain_name(owner: str) -> str:
    return owner.strip().lstrip("@").casefold()
