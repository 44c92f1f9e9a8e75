"""Durations, times and messages, as producers spell them."""

import re
from datetime import datetime, timezone

from testmettle.flake.model import LONGEST_MILLISECONDS, UNTIMED
from testmettle.model.test_ids import spelled_out

LONGEST_MESSAGE = 1_000  # An assertion and the top of its trace. Every failure's is stored and published.
TEXT_KEPT = 4 * LONGEST_MESSAGE  # Colour escapes and indentation come off before a message is cut to length.

_CLOCK = re.compile(r"(?:(\d{1,5})\.)?(\d{1,5}):(\d\d):(\d\d(?:\.\d+)?)")
_AMOUNT = re.compile(r"([\d.,]+)(ms|s|sec|secs|seconds?)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2},\d{3}")
_TIME = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"(?:#x1B|\x9b)\[?[0-9;]*[mK]")
_SAYS_NOTHING = frozenset({"", "failed", "failure", "error", "test failure", "test failed", "collection failure"})
_EARLIEST, _LATEST = 86_400 * 366, 253_402_000_000  # Outside these, it is an unset clock or not a date at all.


def milliseconds(seconds: str | float | None) -> int:
    """Read a duration. One that cannot be read is unknown, and never a reason to refuse a report."""
    if seconds is None:
        return UNTIMED
    try:
        value = float(seconds) * 1000
    except ValueError:
        value = _odd_seconds(str(seconds)) * 1000
    except OverflowError:
        return UNTIMED
    return round(value) if 0 <= value <= LONGEST_MILLISECONDS else UNTIMED


def _odd_seconds(text: str) -> float:
    text = "".join(text.split()).replace("'", "").lower()
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    amount = _AMOUNT.fullmatch(text)
    if not amount or _EITHER_WAY.fullmatch(amount[1]):  # 1,200 is twenty minutes in English and a second in German.
        return UNTIMED
    number = amount[1]
    if number.count(",") == 1 and number.rfind(",") > number.rfind("."):
        number = number.replace(".", "").replace(",", ".")
    try:
        return float(number.replace(",", "")) / (1000 if amount[2] == "ms" else 1)
    except ValueError:
        return UNTIMED


def instant(text: str | None) -> float | None:
    """Read an ISO-like time as Unix seconds. One without an offset is taken as UTC."""
    match = _TIME.fullmatch(text.strip()) if text and len(text) < 100 else None
    if not match:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    fraction, sign, hours, minutes = match.groups()[6:]
    try:
        moment = datetime(year, month, day, hour, minute, min(second, 59), tzinfo=timezone.utc).timestamp()
    except ValueError:
        return None
    offset = (int(hours) * 60 + int(minutes or 0)) * (60 if sign == "+" else -60) if sign else 0
    return plausible(moment - offset + (float(f"0.{fraction[1:7]}") if fraction else 0))


def plausible(moment: float) -> float | None:
    return moment if _EARLIEST < moment < _LATEST else None


def failure_message(headline: str | None, body: str | None = None) -> str:
    """Choose the headline, or the body where the headline only says "Failed". `ReportSet` cuts it to length."""
    headline = (headline or "").strip()
    text = (body or "").strip() or headline if len(headline) < 20 and headline.lower() in _SAYS_NOTHING else headline
    text = text[:TEXT_KEPT]
    if not text.isprintable():
        text = spelled_out(text.replace("\r\n", "\n"))
    return _COLOUR.sub("", text).strip() if "#x1B" in text or "\x9b" in text else text
