"""What must be the same on two machines for a trial to give the same verdict on both."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from testmettle import protocol
from testmettle.pool.workers import PACKAGE, Worker

# These choose the code and the tests that run. No other variable leaves this machine, since it may hold a secret.
SHARED_VARIABLES = ("PYTHONPATH", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "DJANGO_SETTINGS_MODULE")
SITE_FOLDERS = "import json, site; print(); print(json.dumps([*site.getsitepackages(), site.getusersitepackages()]))"
NAMED = 5


@dataclass(frozen=True)
class Likeness:
    python: str  # Its version and platform.
    packages: frozenset[str]
    installs: frozenset[str]  # The editable installs that lead to the project.

    def differences(self, theirs: "Likeness", root: Path) -> Iterator[str]:
        if theirs.python != self.python:
            yield f"has Python {theirs.python}, not {self.python}"
        for verb, names in (("lacks", self.packages - theirs.packages), ("has", theirs.packages - self.packages)):
            if names:
                more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
                yield f"{verb} {', '.join(sorted(names)[:NAMED])}{more}"
        if self.packages == theirs.packages and theirs.installs != self.installs:
            yield f"imports the project from elsewhere than {root}, so it would not see the mutations"


def likeness(worker: Worker, root: str) -> Likeness:
    hello = worker.ask(protocol.Hello())
    packages = frozenset(name.rpartition(".")[0] for name in hello.packages)
    return Likeness(f"{hello.version} on {sys.platform}", packages, frozenset(_installs(worker.python, root)))


def _installs(python: str, root: str) -> Iterator[str]:
    printed = subprocess.run([python, "-I", "-c", SITE_FOLDERS], capture_output=True, check=True).stdout
    for folder in map(Path, json.loads(printed.splitlines()[-1])):
        for path in (*folder.glob("*.pth"), *folder.glob("*editable*.py")):
            with suppress(OSError):
                content = path.read_bytes() + b"\n"
                if any(os.fsencode(root + end) in content for end in (os.sep, "\n", "\r", "'", '"')):
                    yield path.name


def mettle_digest() -> str:
    """Two checkouts may have one version number."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in Path(PACKAGE).rglob("*.py")):
        digest.update(name.encode() + b"\0" + Path(PACKAGE, name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def shared_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in SHARED_VARIABLES if name in os.environ}


def environment_with(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in SHARED_VARIABLES} | dict(variables)
