"""A thin environment over the project's own, in which every import path into the project leads to the copy.

Its interpreter is `sys.executable` in a trial, so this holds for children too, whatever their flags or environment.
"""

import io
import os
import site
import sys
import sysconfig
import venv
import zipfile
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).parent.parent.parent
# Our code gets a name of its own, so that it can test a project that is or uses `testmettle`.
START = (
    "import sys; sys.modules.setdefault('_mettle', type(sys)('_mettle')).__path__ = [{package!a}]; "
    "import _mettle.worker.sandbox.startup as startup; startup.start({state!a})\n"
)
SHEBANG_ROOM = 1024
LAUNCHERS = {"win32": "t32.exe", "win-amd64": "t64.exe", "win-arm64": "t64-arm.exe"}


def build_overlay(folder: Path, state: Path) -> Path:
    """Returns the overlay's interpreter."""
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    packages = next(folder.glob("[Ll]ib/**/site-packages"))

    (packages / "mettle.pth").write_text(START.format(package=str(PACKAGE), state=str(state)), "ascii")
    _mirror_launchers(scripts, python) if os.name == "nt" else _mirror_scripts(scripts, python)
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


def _mirror_launchers(scripts: Path, python: Path) -> None:
    """Make each of Windows' console scripts anew, as pip does: its launcher, our interpreter's name, and a zip file."""
    launcher = b""
    for program in Path(sysconfig.get_path("scripts")).glob("*.exe"):
        if (mirrored := scripts / program.name).exists():
            continue
        if (code := _script_of(program)) is None:
            with suppress(OSError):
                os.link(program, mirrored)
            continue
        launcher = launcher or _pips_launcher()
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
            zipped.writestr("__main__.py", code)
        mirrored.write_bytes(launcher + f'#!"{python}"\n'.encode() + archive.getvalue())


def _script_of(program: Path) -> bytes | None:
    """Give the code that a launcher runs. pip and uv put it inside, and conda and setuptools beside it."""
    with suppress(OSError):
        return program.with_name(f"{program.stem}-script.py").read_bytes()
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(program) as zipped:
        return zipped.read("__main__.py")
    return None


def _pips_launcher() -> bytes:
    """Take it from the pip that comes with Python, since the project's environment may have none."""
    wheel = max(Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl"))
    with zipfile.ZipFile(wheel) as zipped:
        return zipped.read(f"pip/_vendor/distlib/{LAUNCHERS[sysconfig.get_platform()]}")
