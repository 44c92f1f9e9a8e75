"""Hunt findings, quarantine entries and the protection that a test gives, as the flake page has them."""

from collections.abc import Sequence
from typing import Any

from testmettle.flake.quarantine.entries import is_node_id
from testmettle.model.test_ids import node_ending
from testmettle.report.flake.findings import finding_sentence
from testmettle.report.flake.notes import Notes
from testmettle.report.mutation.matrix import loss_sentence
from testmettle.results.matrix import catch_counts

_PLACES_SHOWN = 20  # More would push the evidence out of view.


class PageNotes:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._catches = dict(catch_counts(notes.matrix)) if notes.matrix else {}

    def unrecorded(self, test_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Gather notes on the tests that a hunt or the quarantine names, and the history does not have."""
        hunted = [finding.test for finding in self._notes.other_findings(test_ids)]
        held = [entry.test for entry in self._notes.entries if not any(map(entry.names, test_ids))]
        return {test: self.on(node_ending(test) if is_node_id(test) else test) for test in hunted + held}

    def on(self, test_id: str) -> dict[str, Any]:
        noted = {
            "findings": self._findings(test_id),
            "quarantine": self._quarantine(test_id),
            "protection": self._protection(test_id),
        }
        return {key: value for key, value in noted.items() if value}

    def _findings(self, test_id: str) -> list[dict[str, object]]:
        return [
            {"cause": one.cause, "sentence": finding_sentence(one), "command": one.command, "time": one.found_at}
            for one in self._notes.findings_of(test_id)
        ]

    def _quarantine(self, test_id: str) -> list[dict[str, object]]:
        return [
            {
                "stage": entry.stage(self._notes.today),
                "expires": entry.expires.isoformat(),
                "reason": entry.reason,
                "owner": entry.owner,
                "labels": dict(entry.context),
                "pattern": entry.pattern,
            }
            for entry in self._notes.entries_of(test_id)
        ]

    def _protection(self, test_id: str) -> dict[str, object] | None:
        node, loss = self._notes.node_of(test_id), self._notes.loss_of(test_id)
        if node is None or loss is None:
            return None
        places = (f"{one.path}:{one.line}" if one.line else one.path for one in (*loss.alone, *loss.shared))
        return {
            "catches": self._catches.get(node, 0),
            "alone": len(loss.alone),
            "sentence": loss_sentence(loss),
            "places": list(dict.fromkeys(places))[:_PLACES_SHOWN],
        }
