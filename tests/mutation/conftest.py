from dataclasses import dataclass
from textwrap import dedent

import pytest

from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse
from testmettle.mutation.subjects import subjects_in


@dataclass
class Module:
    """A source file, given as bytes or as text to be dedented."""

    content: str | bytes

    def __post_init__(self):
        raw = self.content if isinstance(self.content, bytes) else dedent(self.content).lstrip("\n").encode()
        self.file = decode("shop/cart.py", "shop.cart", raw)
        self.tree = parse(self.file)
        self.subjects = subjects_in(self.file, self.tree)

    def mutations(self, *operators, functions_only=False):
        return list(mutations_in(self.file, self.tree, self.subjects, select_operators(operators), functions_only))

    def mutants(self, *operators):
        return [mutation.source for mutation in self.mutations(*operators)]

    def changed_lines(self, *operators, functions_only=False):
        """The first changed line of each mutation, as it reads after the edit."""
        mutations = self.mutations(*operators, functions_only=functions_only)
        return [m.source.split("\n")[m.line - m.subject.first_line].strip() for m in mutations]


@pytest.fixture(scope="session")
def module():
    return Module
