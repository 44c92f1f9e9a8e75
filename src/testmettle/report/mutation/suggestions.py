"""What `mettle suggest` says beside its diff, and observations as plain data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from testmettle.model.observations import Observation
from testmettle.model.wording import counted
from testmettle.report.mutation.session_data import Data, mutant_data
from testmettle.results.mutants import Mutant

if TYPE_CHECKING:
    from testmettle.run.suggesting.observing import Suggested


def observation_data(observation: Observation | None) -> Data | None:
    return {"sentence": observation.sentence, **asdict(observation)} if observation else None


def suggested_data(suggested: "Suggested", mutants: Sequence[Mutant]) -> Data:
    left = [
        mutant_data(one)
        | {"reason": suggested.excuses[one.id], "observation": observation_data(suggested.observations.get(one.id))}
        for one in mutants
        if one.id in suggested.excuses
    ]
    suggestions = [asdict(suggestion) for suggestion in suggested.suggestions]
    return {"suggestions": suggestions, "without": left, "diff": suggested.diff.decode(errors="surrogateescape")}


def summary_lines(suggested: "Suggested", mutants: Sequence[Mutant]) -> Iterator[str]:
    if not mutants:
        yield "Nothing is open there, so there is nothing to suggest."
        return
    kinds = Counter[str](suggestion.kind for suggestion in suggested.suggestions)
    nouns = {"assertion": "assertion", "test": "new test"}
    made = " and ".join(counted(kinds[kind], noun) for kind, noun in nouns.items() if kinds[kind])
    caught, total = len(mutants) - len(suggested.excuses), counted(len(mutants), "open mutation")
    yield f"Suggested {made}, to catch {caught:,} of {total}." if made else f"No suggestion for {total}."
    for excuse, count in Counter(suggested.excuses.values()).most_common():
        yield f"{count:>6,}  {excuse}"
    if made:
        yield "They pin what the code does today, right or wrong: read them."
        yield "Next: give the diff to `git apply` in the project's root, then `mettle run --open`."
