"""Session ids: version 7 UUIDs, which begin with their time and so sort by it."""

import secrets
import threading
import time
import uuid
from datetime import datetime, timedelta, timezone

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
TICKS_PER_MILLISECOND = 1 << 12  # The 12 bits after the version hold a fraction of the millisecond.

_lock = threading.Lock()
_last_tick = 0


def new_session_id() -> str:
    """Make an id that sorts after all that this process has made, even if the clock stands still or steps back."""
    global _last_tick
    with _lock:
        _last_tick = max(_last_tick + 1, time.time_ns() * TICKS_PER_MILLISECOND // 1_000_000)
        milliseconds, fraction = divmod(_last_tick, TICKS_PER_MILLISECOND)
    return str(uuid.UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 0b10 << 62 | secrets.randbits(62)))


def started_at(session_id: str) -> datetime | None:
    """Read the time in an id. Give None for one that holds no time."""
    parsed = uuid.UUID(session_id)
    try:
        return EPOCH + timedelta(milliseconds=parsed.int >> 80) if parsed.version == 7 else None
    except OverflowError:
        return None
