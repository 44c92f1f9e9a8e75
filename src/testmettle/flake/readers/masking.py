"""Masks the secrets in a report's cases, before anything else sees them."""

from functools import cache
from itertools import chain
from operator import attrgetter

from testmettle.flake.model import digest
from testmettle.flake.readers.cases import Case
from testmettle.model.secrets import Secrets

_NAMES = ("suite", "listed_suite", "classname", "name", "file")


def mask_cases(cases: list[Case], secrets: Secrets) -> None:
    mask = cache(secrets.mask)
    for case in cases:
        if case.message:
            case.message = mask(case.message)
    # Names seldom hold a secret, and one look at all of them is many times quicker than a look at each.
    names = "\n".join(chain.from_iterable(set(map(attrgetter(field), cases)) for field in _NAMES))
    if secrets.mask(names) == names:
        return
    for case in cases:
        before = [getattr(case, field) for field in _NAMES]
        if (after := list(map(mask, before))) != before:
            # Tests that differ only in a secret now share an id. One's pass must not be taken for another's retry.
            case.instance = digest(case.instance, before)
            for field, name in zip(_NAMES, after, strict=True):
                setattr(case, field, name)
