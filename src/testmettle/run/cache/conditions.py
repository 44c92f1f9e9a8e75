"""What verdicts rest on besides the project's files, put so that it is the same in another checkout."""

import ast
import os
import re
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from testmettle.pool.pool import hash_seed
from testmettle.pool.workers import PACKAGE
from testmettle.project.settings import Settings
from testmettle.run.cache.snapshot import Digests, digest_of

DESCRIBE = (
    "import os, sys; machine = os.uname().machine if hasattr(os, 'uname') else '';"
    "print(); print(ascii([sys.version, sys.platform + machine, sys.prefix, sys.base_prefix, sys.path[1:]]))"
)
# These choose what is tried, or how it is reported. No verdict depends on them.
IDLE_SETTINGS = (
    *("source", "exclude", "operators", "functions_only", "jobs", "python", "isolation", "skip_failing"),
    *("fail_under", "results_dir", "flake", "match", "ignore", "coverage_criteria"),
)
SETTING_NAMES = {"pytest_args": "the list of arguments for pytest"}
# Python, pytest and C libraries read these, where the baseline does not see it.
ALWAYS = re.compile(r"TZ|LANG|LANGUAGE|LC_.*|LD_.*|DYLD_.*|PG[A-Z]+|PYTHON.*|PYTEST_.*|DJANGO_.*|HYPOTHESIS_.*")
NEVER = re.compile(
    r"PWD|TMPDIR|TEMP|TMP|_?METTLE_.*|PYTEST_(XDIST_.*|CURRENT_TEST|VERSION)|COLUMNS|LINES"
    r"|PYTHON(HASHSEED|PYCACHEPREFIX|DONTWRITEBYTECODE|UNBUFFERED|STARTUP|_SHA256)"
)
# They differ between shells and CI jobs, so they only count if they are asked for by name.
PASSING = re.compile(
    r"_|OLDPWD|SHLVL|HOSTNAME|TERM.*|.*_PID|WINDOWID|TMUX.*|INVOCATION_ID|JOURNAL_STREAM|Image(OS|Version)|FF_.*"
    r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILD|BUILDKITE|CIRCLE|JENKINS|SSH|XDG_SESSION|DBUS|VSCODE|KUBERNETES)_.*"
)
# Hexadecimal digits. One change in 16 million goes unseen, and millions of passwords fit each digest.
VALUE_DIGEST = 6
ROOT, PREFIX, BASE = "<root>", "<environment>", "<python>"


class Conditions:
    def __init__(self, root: Path, python: str, settings: Settings) -> None:
        self._root, self._settings = str(root), settings
        self.has_command = bool(settings.test_command)
        self._top = str(next((above for above in (root, *root.parents[:-1]) if (above / ".git").exists()), root))
        self._build, self._system, prefix, base, self._path = _describe(python)
        self.version = self._build.partition(" ")[0]  # Empty if the interpreter does not start.
        places = {base: BASE, prefix: PREFIX, self._root: ROOT}
        self._places = sorted(places.items(), key=lambda place: -len(place[0]))
        self._real = {BASE: base, PREFIX: prefix, ROOT: self._root}

    def digests(self) -> dict[str, str]:
        """Give a digest of each condition, under the name by which a user knows it."""
        facts: dict[str, object] = {
            "the version of Python": [self._build, self._system],
            "an installed package": sorted(self._installed()),
            "Python's import path": list(map(self.portable, self._path)),
            "PYTHONHASHSEED": hash_seed(),
        }
        for name, value in msgspec.structs.asdict(self._settings).items():
            if name not in IDLE_SETTINGS:
                facts[SETTING_NAMES.get(name, f"the setting `{name.replace('_', '-')}`")] = value
        return {name: digest_of(self._anywhere(ascii(fact))) for name, fact in facts.items()}

    def _installed(self) -> Iterator[str]:
        """The project's own installation is left out: its version may change with each commit."""
        for folder in (folder for folder in self._path if folder.endswith("-packages")):
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                if name.endswith("-info"):
                    origin = _text(f"{folder}/{name}/direct_url.json")
                    yield "" if f'{Path(self._root).as_uri()}"' in origin else name + origin
                elif name.endswith((".pth", ".egg-link")) or name.startswith(("__editable__", "sitecustomize.")):
                    yield self._anywhere(text) if "_finder" not in (text := _text(f"{folder}/{name}")) else ""
                elif name != "__pycache__":
                    yield name

    def variables(self, named: Collection[str], reads_all: bool) -> dict[str, str]:
        """Give a digest of each variable that counts. It is too short to tell what a secret is."""
        counted = {
            name: digest_of([name, self._anywhere(value)])[:VALUE_DIGEST]
            for name, value in self._environment().items()
            if name in named or ALWAYS.fullmatch(name) or (reads_all and not PASSING.fullmatch(name))
        }
        return {name: counted.get(name, "") for name in sorted({*counted, *named}) if not NEVER.fullmatch(name)}

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **self._settings.env}

    def portable(self, path: str) -> str:
        for folder, name in self._places:
            if len(folder) > 1 and (path + os.sep).startswith(folder + os.sep):
                return name + path[len(folder) :]
        return f"{ROOT}/{os.path.relpath(path, self._root)}" if path.startswith(self._top + os.sep) else path

    def real(self, portable: str) -> str:
        name, closing, rest = portable.partition(">")
        return self._real[name + closing] + rest if name + closing in self._real else portable

    def _anywhere(self, text: str) -> str:
        for folder, name in self._places:
            text = text.replace(folder, name) if len(folder) > 1 else text
        return text


def maker(digests: Digests) -> str:
    """Stands for mettle's version, also between releases."""
    paths = (path for part in ("model", "mutation", "worker", "run") for path in Path(PACKAGE, part).rglob("*.py"))
    return digest_of(sorted(digests.of(str(path)) for path in paths))


def _describe(python: str) -> tuple[str, str, str, str, list[str]]:
    with suppress(OSError, ValueError, SyntaxError, IndexError):
        done = subprocess.run([python, "-c", DESCRIBE], stdin=subprocess.DEVNULL, capture_output=True)
        build, system, prefix, base, path = ast.literal_eval(done.stdout.decode(errors="replace").splitlines()[-1])
        return build, system, os.path.realpath(prefix), os.path.realpath(base), list(map(os.path.realpath, path))
    return "", "", "", "", []


def _text(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
