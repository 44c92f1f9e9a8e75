"""What a format is given, and the wording that several share."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from testmettle.model.trials import Verdict
from testmettle.model.wording import printable
from testmettle.mutation.text import shared_length
from testmettle.report.mutation.changes import newly_open
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review

# Hosts show a message in a small box, and cap a report's size.
LONGEST_DIFF = 20  # Lines.
LONGEST_LINE = 300  # Characters.
LONGEST_SNIPPET = 80
TITLES = {
    Verdict.SURVIVED: "Mutation survived",
    Verdict.UNREACHED: "Code that no test runs",
    Verdict.INCONCLUSIVE: "Inconclusive mutation",
}


@dataclass(frozen=True)
class Report:
    review: Review
    base: Review | None
    folder: str  # The project's place in its repository: empty, or ending in `/`.
    read_source: Callable[[str], str | None]  # A file of the project as it is now, with `\n` line ends.

    def path(self, mutant: Mutant) -> str:
        """Give a mutation's path from the repository's top, where the hosts start."""
        return self.folder + mutant.path.removeprefix("./")

    @cached_property
    def new(self) -> frozenset[Mutant]:
        """The open mutations that the base did not have open. Empty without a base."""
        return frozenset(newly_open(self.review, self.base) if self.base else ())

    def fingerprinted(self) -> Iterator[tuple[Mutant, str]]:
        """Give each open mutation a name that is unique here, and the same after its line has moved."""
        seen: Counter[str] = Counter()
        for mutant in self.review.open:
            name = f"{self.path(mutant)}\0{mutant.identity}"
            seen[name] += 1
            yield mutant, hashlib.sha256(f"{name}\0{seen[name]}".encode(errors="replace")).hexdigest()[:32]


def line_of(mutant: Mutant) -> int:
    return mutant.line or 1


def diff_lines(mutant: Mutant) -> list[str]:
    """Cut the changed lines to a size that fits a message."""
    lines = mutant.diff.removesuffix("\n").split("\n")
    changed = [place for place, line in enumerate(lines) if line.startswith(("-", "+"))]
    lines = [shortened(line, LONGEST_LINE) for line in lines[changed[0] : changed[-1] + 1]] if changed else []
    if len(lines) <= LONGEST_DIFF:
        return lines
    half = LONGEST_DIFF // 2
    return [*lines[:half], f" ... {len(lines) - 2 * half:,} more lines ...", *lines[-half:]]


def edit_of(mutant: Mutant) -> str:
    """Describe the edit on one line."""
    if change := mutant.change:
        old, new = change.original, change.replacement
    else:
        old, new = (" ".join(line[1:] for line in diff_lines(mutant) if line.startswith(mark)) for mark in "-+")
    old, new = " ".join(old.split()), " ".join(new.split())
    if (skipped := shared_length(old, new) - LONGEST_SNIPPET // 2) > 0:  # Or both could end before they differ.
        old, new = f"...{old[skipped:]}", f"...{new[skipped:]}"
    old, new = shortened(old, LONGEST_SNIPPET), shortened(new, LONGEST_SNIPPET)
    return f"`{old}` changed to `{new}`" if old and new else f"`{old}` removed" if old else f"`{new}` added"


def message(mutant: Mutant) -> str:
    """Describe an open mutation on one line."""
    why = shortened(" ".join(mutant.explanation.split()), LONGEST_LINE)
    return printable(f"{TITLES[mutant.verdict]}: {edit_of(mutant)}. {why} See `mettle show {mutant.id}`.")


def shortened(words: str, longest: int) -> str:
    return words if len(words) <= longest else words[: longest - 3] + "..."


def as_json(value: object, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent) + "\n"
