"""The only private names of pytest and CPython. Each is probed before it is used, and has a slower fallback."""

fallbacks: dict[str, None] = {}
"""A sentence for each probe that has failed in this process, which the run prints."""


def fall_back(missing: str, cost: str) -> None:
    fallbacks[f"{missing} is not as mettle knows it, so {cost}."] = None
