"""Recognises test reports that were not read, so that the gate does not pass over their failures."""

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
