"""What the flake half knows that a mutation run must allow for."""

from testmettle.actions.opening import Project
from testmettle.core.suspects import Suspects


def known_suspects(project: Project) -> Suspects:
    return lambda test: None
