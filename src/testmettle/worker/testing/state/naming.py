"""Sums up all that the imports have left, name by name, so that two imports can be compared."""

from ..masking import secrets_so_far
from .describing import digest_of
from .kinds import LIBRARY_NAMESPACE, OWN_NAMESPACE, as_pairs
from .tracking import State


def digests_by_name(state: State) -> dict[str, str]:
    """Give a digest of each attribute of a module or a class, and of each other object that can change."""
    digests: dict[str, str] = {}
    for cell in state.cells:
        if cell.kind is LIBRARY_NAMESPACE or not cell.name or cell.name.startswith("<"):
            continue
        describer = state.describer()
        words = describer.fixed(cell.thing)
        if cell.kind is OWN_NAMESPACE:
            for name, value in as_pairs(cell.contents):
                digests[f"{cell.name}={name}"] = digest_of(state.describer().value(value))
        else:
            words += describer.contents(cell.kind, cell.contents)
        digests[cell.name] = digest_of(digests.get(cell.name, "") + words)
    return _without_secrets(digests)


def _without_secrets(digests: dict[str, str]) -> dict[str, str]:
    """A generated function may be named after a secret."""
    secrets, masked = secrets_so_far(), dict[str, str]()
    for name, digest in digests.items():
        file, colon, rest = name.partition(":")
        shown = f"{file}{colon}{secrets.mask(rest)}"
        masked[shown] = digest_of(masked[shown] + digest) if shown in masked else digest
    return masked
