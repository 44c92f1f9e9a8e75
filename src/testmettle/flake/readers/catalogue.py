"""The kinds of test report that can be read: one for each file in `formats/`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from testmettle.flake.readers import formats
from testmettle.flake.readers.cases import Case, Summary
from testmettle.flake.readers.xml_stream import Dialect


@dataclass(frozen=True)
class XmlFormat:
    name: str
    suffixes: tuple[str, ...]  # Of the files to read in a folder.
    roots: tuple[str, ...]  # The root elements that tell it from other XML.
    dialect: type[Dialect]


@dataclass(frozen=True)
class TextFormat:
    """Anything but XML. `read` is given the text in chunks, and raises `Unreadable` or `OtherKind`."""

    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[str], bool]  # From the file's first megabyte, less leading white space.
    read: Callable[[Iterator[str], Summary], Iterator[list[Case]]]


@cache
def all_formats() -> list[XmlFormat | TextFormat]:
    names = sorted(module.name for module in pkgutil.iter_modules(formats.__path__))
    return [importlib.import_module(f"{formats.__name__}.{name}").FORMAT for name in names]


def dialects() -> dict[str, type[Dialect]]:
    """Map each root element to the reader of its XML."""
    return {root: one.dialect for one in all_formats() if isinstance(one, XmlFormat) for root in one.roots}


def text_format_of(head: str) -> TextFormat | None:
    return next((one for one in all_formats() if isinstance(one, TextFormat) and one.recognises(head)), None)


def suffixes() -> tuple[str, ...]:
    return tuple(sorted({suffix for one in all_formats() for suffix in one.suffixes}))


def format_names(*others: str) -> str:
    *names, last = [*(one.name for one in all_formats()), *others]
    return f"{', '.join(names)} and {last}"
