"""Keeps a page's size bounded, however much users' tests have printed."""

from collections.abc import Sequence


def shortened(texts: Sequence[str], characters: int) -> list[str]:
    """Cuts the longest texts to one length, the greatest at which all fit."""
    room, left = characters, len(texts)
    for length in sorted(map(len, texts)):
        if length * left > room:
            return [text if len(text) <= room // left else f"{text[: room // left]}…" for text in texts]
        room, left = room - length, left - 1
    return list(texts)
