"""Puts a page's scripts, styles and data into one HTML file that may load nothing else."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2

from testmettle.report.pages.scripts import joined_script

Parts = Mapping[str, object]
"""A page's data by name, as bytes or as values for JSON. The page unpacks a part when it first needs it."""

CHUNK = 200  # Details that are unpacked together.
_NOT_ASCII = re.compile("[^\x00-\x7f]")


def chunked(name: str, details: Sequence[object]) -> dict[str, object]:
    return {f"{name}-{start // CHUNK}": details[start : start + CHUNK] for start in range(0, len(details), CHUNK)}


def document(page: str, title: str, parts: Parts) -> str:
    """Make the file. `page` is the folder in `testmettle.report` whose `assets/start.js` draws it.

    The file is ASCII, so a server that names another encoding cannot garble it, or break the script's hash.
    """
    script = _NOT_ASCII.sub(lambda found: json.dumps(found[0]).strip('"'), joined_script(f"{page}/assets/start.js"))
    style = _NOT_ASCII.sub(lambda found: f"\\{ord(found[0]):06x}", _styles(page))
    template = jinja2.Template(files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True)
    html: str = template.render(
        title=title,
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
        parts={name: _packed(part) for name, part in parts.items()},
    )
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _styles(page: str) -> str:
    """Join the shared styles and the page's own."""
    folders = (files("testmettle.report").joinpath(f"{folder}/assets") for folder in ("pages", page))
    found = (file for folder in folders for file in sorted(folder.iterdir(), key=lambda file: file.name))
    return "\n".join(file.read_text("utf-8") for file in found if file.name.endswith(".css"))


def _packed(part: object) -> str:
    """Base64 has no character that means anything in HTML, whatever users wrote."""
    raw = part if isinstance(part, bytes) else json.dumps(part, separators=(",", ":"), check_circular=False).encode()
    return base64.b64encode(zlib.compress(raw)).decode()


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
