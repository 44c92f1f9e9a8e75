"""Matches pytest's node ids with the history's ids by look-up, since comparing every pair would be too slow."""

import re

from testmettle.core.test_ids import history_id, junit_names
from testmettle.core.trials import TestId


def node_ending(node: TestId) -> str:
    return history_id("", *junit_names(node))


def id_endings(test_id: str) -> list[str]:
    """The ends of an id in the history, one of which a pytest node id gives if it names the same test."""
    return [test_id[separator.start() :] for separator in re.finditer("(?=::)", test_id)]
