"""Recognises test reports that were not read, to say what they are, and so that the gate does not pass over them."""

import json
import re
from pathlib import Path

from testmettle.model.errors import UserError

_HEAD = 2**16  # Bytes. Every format shows what it is well before that.
_NAME = re.compile(r"\.tap$|\.(?:xml|trx)\.(?:gz|bz2|xz|zst|zip)$", re.IGNORECASE)
_TAP = re.compile(r"^(?:TAP version \d|1\.\.\d+\s*$|not ok\b)", re.MULTILINE)
_XML_ROOT = re.compile(r"<(?![?!])([\w:.-]+)")
_ROOT_OF_RESULTS = re.compile(r"test|suite|assembl|result|robot|catch|^site$", re.IGNORECASE)
_JSON_OF_RESULTS = re.compile(
    r'"(?:numFailedTests|testResults|failure_count|failures|suites|tests)"\s*:\s*[\[\d]'
    r'|"(?:Action|status|outcome|result|event)"\s*:\s*"(?:pass|fail|ok)',
    re.IGNORECASE,
)

_PROLOGUE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*", re.DOTALL)
# By how the root element starts: the producer, and how to get JUnit XML from it. Two share their root with another.
_NOT_READ = {
    r"<Site\s[^>]*BuildName=": ("CTest", "run `ctest --output-junit FILE`"),
    r"<Test(?:Log|Result)>": ("Boost.Test", "pass `--logger=JUNIT,all,FILE`"),
    r"<TestCase\s[^>]*>\s*<Environment>": ("QTest", "pass `-o FILE,junitxml`"),
    r"<TestRun>\s*<(?:Failed|Successful)Tests": ("CppUnit", "run the tests through `ctest --output-junit FILE`"),
    r"<testsuites\s[^>]*check\.sourceforge\.net": ("Check", "run the tests through `ctest --output-junit FILE`"),
    r"<Catch(?:2TestRun)?\s": ("Catch2", "pass `--reporter junit`"),
    r"<robot\s[^>]*generator=": ("Robot Framework", "pass `--xunit FILE`"),
}


def unread_format(head: str) -> str | None:
    """Name the format of XML that is a test report, but not one that mettle reads, and say what to do."""
    prologue = _PROLOGUE.match(head[:_HEAD])
    root = head[prologue.end() if prologue else 0 : _HEAD]
    for start, (producer, remedy) in _NOT_READ.items():
        if re.match(start, root):
            return f"is {producer}'s own XML, a format that mettle does not read. For JUnit XML, {remedy}"
    return None


def looks_like_report(path: Path) -> bool:
    """Tell test results in any format from coverage files, logs and pages."""
    if _NAME.search(path.name):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            data = file.read(_HEAD)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Make it readable, or move it away.") from error
    head = data.decode(json.detect_encoding(data), "replace").lstrip()
    if head.startswith("<"):
        root = _XML_ROOT.search(head)
        return bool(root and _ROOT_OF_RESULTS.search(root[1]))
    return bool(_TAP.search(head) or (head.startswith(("{", "[")) and _JSON_OF_RESULTS.search(head)))
