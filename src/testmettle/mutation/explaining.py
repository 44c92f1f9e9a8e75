"""One sentence on what the tests lack, given that a mutation survived them."""

from .operators import OPERATORS


def explain(operator: str | None, source: str, mutated: str) -> str:
    known = OPERATORS.get(operator or "")
    if known is None:
        return "No test notices this change."
    sentence = known.summary.removeprefix("Survives when ")
    return sentence[:1].upper() + sentence[1:]
