"""Gives each test the same random numbers in every run, unless the suite seeds `random` itself."""

import functools
import random


class Chance:
    """Made before any of the project is imported."""

    def __init__(self) -> None:
        self._seed = seed = random.seed
        self._is_the_suites = False

        @functools.wraps(seed)
        def noting(*arguments: object, **options: object) -> None:
            self._is_the_suites = True
            seed(*arguments, **options)  # type: ignore[arg-type]

        random.seed = noting

    def fix(self, seed: str | None) -> None:
        """None is a fresh seed."""
        if not self._is_the_suites:
            self._seed(seed)
