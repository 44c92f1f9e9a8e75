"""Keeps passwords and tokens out of what is stored and printed."""

import re
from collections.abc import Iterable

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|(?<=[?&])\w*(?:token|password)=[^&#]*&?", re.IGNORECASE)


def blanked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # One may be a part of another.
        text = text.replace(secret, "***")
    return text


def without_credentials(link: str) -> str:
    return _CREDENTIALS.sub("", link).rstrip("?&")
