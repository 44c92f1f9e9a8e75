"""The cache file. It is replaced whole, so it always describes one state of the project."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from testmettle.run.cache.outlines import Outline
from testmettle.run.recording import Recording

HEADER = b"mettle cache 3 "
LARGEST_FILE = 1 << 30


class Ages(msgspec.Struct):
    """Each change of the project begins a generation. A verdict stands if all that it rests on is no younger."""

    now: int = 0
    everything: int = 0
    code: int = 0  # The last change of any function.
    imports: int = 0  # The last change of a function that runs at import.
    collection: int = 0  # The last change of anything that is evaluated at import, in the source or the tests.
    tests_gone: int = 0  # The last removal of a test.
    tests: dict[str, int] = {}  # By key.


class State(msgspec.Struct):
    conditions: dict[str, str] = {}  # Digests of mettle's own code, the interpreter, its packages and the settings.
    root: str = ""
    variables: dict[str, str] = {}  # Those of the environment that matter, each with a digest of its value.
    reads_all_variables: bool = False
    files: dict[str, str] = {}  # The project's, with their digests.
    outputs: list[str] = []  # Those that a run's own output went to.
    outside: dict[str, str] = {}  # The other files that the suite reads.
    stamps: dict[str, tuple[str, str]] = {}  # Spares reading a file again on this machine.
    recording: Recording | None = None
    first_sites: dict[str, int] = {}  # How the recording's sites are numbered.
    units: list[str] = []
    headings: dict[str, str] = {}
    outlines: dict[str, Outline] = {}  # Of each test file.
    plugins: str = ""  # The digest of mettle's plugins, if there are any.
    flaky: list[str] = []  # The tests that a run found to be flaky, by key.
    unvetted: list[str] = []  # The killers of a run that ended before it could look for luck among them.
    ages: Ages = msgspec.field(default_factory=Ages)
    # By source file, and only decoded for the files that a run is about.
    listings: dict[str, msgspec.Raw] = {}
    verdicts: dict[str, msgspec.Raw] = {}
    catchers: dict[str, msgspec.Raw] = {}
    catchers_by_version: dict[str, dict[str, msgspec.Raw]] = {}  # As they were for some earlier versions of the code.


def state_path(root: Path) -> Path:
    return root / ".mettle" / "cache" / "state"


def load_state(root: Path) -> State:
    """An empty one, if the file is missing, damaged or of another format."""
    path = state_path(root)
    with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        if path.is_file() and path.stat().st_size < LARGEST_FILE:
            header, _, body = path.read_bytes().partition(b"\n")
            if header == _header(body):
                return msgspec.msgpack.decode(body, type=State)
    return State()


def save_state(root: Path, state: State) -> None:
    """Does nothing where that fails, as on a full disk or with a file name that is no Unicode."""
    path = state_path(root)
    draft = path.with_name(f"state.{os.urandom(4).hex()}.tmp")
    try:
        with suppress(OSError, UnicodeError):
            body = msgspec.msgpack.encode(state)
            with draft.open("wb") as file:
                file.writelines([_header(body), b"\n", body])
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _header(body: bytes) -> bytes:
    return HEADER + b"%08x" % zlib.crc32(body)
