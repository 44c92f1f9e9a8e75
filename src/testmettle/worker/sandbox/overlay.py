"""A thin environment over the project's own, in which every import path into the project leads to the copy.

Its interpreter is `sys.executable` in a trial, so this holds for children too, whatever their flags or environment.
"""

import os
import site
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).parent.parent.parent
# Our code gets a name of its own, so that it can test a project that is or uses `testmettle`.
START = (
    "import sys; sys.modules.setdefault('_mettle', type(sys)('_mettle')).__path__ = [{package!a}]; "
    "import _mettle.worker.sandbox.startup as startup; startup.start({state!a})\n"
)
SHEBANG_ROOM = 1024


def build_overlay(folder: Path, state: Path) -> Path:
    """Returns the overlay's interpreter."""
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    packages = next(folder.glob("[Ll]ib/**/site-packages"))

    (packages / "mettle.pth").write_text(START.format(package=str(PACKAGE), state=str(state)), "ascii")
    _mirror_scripts(scripts, python)
    for shared in ("share", "etc"):
        with suppress(OSError):
            if Path(sys.prefix, shared).is_dir():
                (folder / shared).symlink_to(Path(sys.prefix, shared))
    return python


def site_folders() -> list[str]:
    """Where the project's own environment keeps its packages, in the order of its path."""
    known = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    return [folder for folder in sys.path if folder in known]


def _mirror_scripts(scripts: Path, python: Path) -> None:
    """Console scripts name their interpreter, so they are rewritten to name ours."""
    folder = Path(sysconfig.get_path("scripts"))
    ours = os.fsencode(os.path.dirname(sys.executable)) + b"/python"
    for script in folder.iterdir() if folder.is_dir() else ():
        mirrored = scripts / script.name
        with suppress(OSError):
            if mirrored.exists() or not script.is_file():
                continue
            with script.open("rb") as file:
                head = file.read(SHEBANG_ROOM)
                # For a long path, installers write a shell preamble that is also a Python string.
                preamble = 3 if head.startswith(b"#!/bin/sh\n'''exec'") else 1
                *first, rest = head.split(b"\n", preamble)
                if head.startswith(b"#!") and ours in b"".join(first):
                    mirrored.write_bytes(b"#!" + os.fsencode(python) + b"\n" + rest + file.read())
                    mirrored.chmod(0o755)
                else:
                    mirrored.symlink_to(script)
