"""What is known of a test besides its results: hunt findings, quarantine entries, and the protection that it gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from testmettle.core.findings import Finding
from testmettle.flake.quarantine.entries import Entry
from testmettle.report.flake_findings import finding_sentence
from testmettle.report.matrix import loss_sentence
from testmettle.report.pages.identities import id_endings, node_ending
from testmettle.session.matrix import Loss, Matrix, catch_counts, sole_catches

_PLACES_SHOWN = 20


class Notes:
    """Looks a test up by its id in the history."""

    def __init__(
        self, findings: Sequence[Finding], quarantine: Sequence[Entry], matrix: Matrix | None, today: date
    ) -> None:
        self.has_matrix = matrix is not None
        self._quarantine, self._today = quarantine, today
        self._findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._findings[node_ending(finding.test)].append(finding)
        self._nodes = {node_ending(node): node for node in matrix.tests} if matrix else {}
        self._catches = dict(catch_counts(matrix)) if matrix else {}
        self._sole = sole_catches(matrix) if matrix else {}

    def unrecorded(self, test_ids: Sequence[str]) -> list[str]:
        """The tests that a hunt or the quarantine names, and the history does not have."""
        known = {ending for test_id in test_ids for ending in id_endings(test_id)}
        hunted = [found[0].test for ending, found in self._findings.items() if ending not in known]
        held = [entry.test for entry in self._quarantine if not any(map(entry.names, test_ids))]
        return list(dict.fromkeys(hunted + held))

    def findings(self, test_id: str) -> list[dict[str, object]]:
        return [
            {"cause": one.cause, "sentence": finding_sentence(one), "command": one.command, "time": one.found_at}
            for ending in self._endings(test_id)
            for one in self._findings.get(ending, ())
        ]

    def quarantine(self, test_id: str) -> list[dict[str, object]]:
        return [
            {
                "stage": entry.stage(self._today),
                "expires": entry.expires.isoformat(),
                "reason": entry.reason,
                "owner": entry.owner,
                "labels": dict(entry.context),
                "pattern": entry.pattern,
            }
            for entry in self._quarantine
            if entry.names(test_id)
        ]

    def protection(self, test_id: str) -> dict[str, object] | None:
        node = next((self._nodes[ending] for ending in id_endings(test_id) if ending in self._nodes), None)
        if node is None:
            return None
        alone = self._sole.get(node, [])
        places = dict.fromkeys(f"{catch.path}:{catch.line}" if catch.line else catch.path for catch in alone)
        return {
            "catches": self._catches.get(node, 0),
            "alone": len(alone),
            "sentence": loss_sentence(Loss(alone, [])),
            "places": list(places)[:_PLACES_SHOWN],
        }

    def _endings(self, test_id: str) -> Iterable[str]:
        """An unrecorded test goes by its node id."""
        return {*id_endings(test_id), node_ending(test_id)} if self._findings else ()
