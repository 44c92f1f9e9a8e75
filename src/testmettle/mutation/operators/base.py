"""What an operator is."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..places import Place

Proposer = Callable[..., Iterator[ast.AST]]


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    summary: str  # What a survivor of it means.
    examples: Mapping[str, Sequence[str]]  # Lines in a function's body, each with every one of its mutants.
    default: bool
    accepts: Any  # A node type, or a union of them.
    propose: Proposer

    def apply(self, place: Place) -> Iterator[ast.AST]:
        wants_place = self.propose.__code__.co_argcount > 1
        return self.propose(place.node, place) if wants_place else self.propose(place.node)


def operator(*, examples: Mapping[str, Sequence[str]], default: bool = True) -> Callable[[Proposer], Operator]:
    """Make an operator of a function that takes a `node`, and its `place` if need be, and yields what it becomes.

    The annotation of `node` says which nodes it is given. What it yields is a copy with one part changed, one of
    the node's own parts, or a new node of another kind.
    """

    def define(propose: Proposer) -> Operator:
        summary = " ".join((propose.__doc__ or "").split())
        return Operator(propose.__name__, summary, examples, default, propose.__annotations__["node"], propose)

    return define
