"""What is done to XML's bytes, chunk by chunk, before the parser sees them."""

import re
from collections.abc import Iterator

_FORBIDDEN_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_FORBIDDEN = re.compile(b"[%s]" % re.escape(_FORBIDDEN_BYTES))
_NUMERIC_REFERENCE = re.compile(
    rb"&#(?:0{0,4}([0-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3}|6553[45])"
    rb"|x0{0,7}([0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef]));",
    re.IGNORECASE,
)
_LOG_START = re.compile(rb"<system-(?:out|err)>\s*(<!\[CDATA\[)?")


def without_logs(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Empty the captured output, which is most of a large report and is never kept. Line numbers stay true."""
    is_in_log = is_cdata = False
    rest = b""
    for chunk in chunks:
        chunk, rest, at, kept = rest + chunk, b"", 0, []
        while True:
            if not is_in_log:
                start = _LOG_START.search(chunk, at)
                kept.append(chunk[at : start.end() if start else None])
                if not start:
                    break
                at, is_cdata = start.end(), bool(start[1])
            end = chunk.find(b"]]>", at) if is_cdata else _end_of_text(chunk, at)
            if is_in_log := end < 0:
                end = max(at, len(chunk) - 2)  # The last two bytes may begin `]]>`.
            kept.append(b"\n" * chunk.count(b"\n", at, end))
            at = end
            if is_in_log:
                rest = chunk[at:]
                break
        yield b"".join(kept)


def _end_of_text(chunk: bytes, at: int) -> int:
    """Find the next tag. If `<system-out>` was only quoted, the end of that CDATA or comment may come first."""
    tag = chunk.find(b"<", at)
    limit = tag if tag >= 0 else len(chunk)
    if chunk.find(b">", at, limit) < 0:
        return tag
    return min((end for mark in (b"]]>", b"-->") if (end := chunk.find(mark, at, limit)) >= 0), default=tag)


def legal(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Spell out the characters that XML forbids and test runners write all the same, such as colour escapes."""
    rest = b""
    for chunk in chunks:
        chunk = rest + chunk
        starts = [at for mark in (b"&", b"\xef") if (at := chunk.rfind(mark, -16)) >= 0]
        cut = max(starts, default=len(chunk))  # What starts there may end in the next chunk.
        yield _spelled_out(chunk[:cut])
        rest = chunk[cut:]
    yield _spelled_out(rest)


def _spelled_out(chunk: bytes) -> bytes:
    if len(chunk.translate(None, _FORBIDDEN_BYTES)) != len(chunk):
        chunk = _FORBIDDEN.sub(lambda match: b"#x%02X" % match[0][0], chunk.replace(b"\x1b", b"#x1B"))
    if b"\xef" in chunk:
        chunk = chunk.replace(b"\xef\xbf\xbe", b"#xFFFE").replace(b"\xef\xbf\xbf", b"#xFFFF")
    return _NUMERIC_REFERENCE.sub(_reference, chunk) if b"&" in chunk else chunk


def _reference(match: re.Match[bytes]) -> bytes:
    code = int(match[1]) if match[1] else int(match[2], 16)
    return match[0] if 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE else b"#x%02X" % code
