import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.worker.sandbox.copies import Copy

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "new", "new/a"])
HARM = {
    "write": lambda path, outside: path.is_symlink() or path.write_text("x"),
    "delete": lambda path, outside: path.unlink(),
    "delete tree": lambda path, outside: shutil.rmtree(path),
    "make folder": lambda path, outside: path.mkdir(),
    "lock": lambda path, outside: path.is_symlink() or path.chmod(0o500),
    "link": lambda path, outside: (path.unlink(), path.symlink_to(outside)),
    "hard link": lambda path, outside: (path.unlink(), os.link(outside, path)),
    "rename": lambda path, outside: path.rename(path.with_name("b")),
}
TRIALS = st.lists(st.lists(st.tuples(st.sampled_from(list(HARM)), NAMES), max_size=4), min_size=1, max_size=4)


def picture(folder):
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(TRIALS)
def test_a_copy_is_restored_whatever_trials_did_to_it(trials):
    with tempfile.TemporaryDirectory() as scratch:
        master, outside = Path(scratch, "master"), Path(scratch, "outside")
        (master / "d/e").mkdir(parents=True)
        for name in ("a", "b", "d/a", "d/e/f"):
            (master / name).write_text(name[-1])
        copy = Copy(Path(scratch, "copy"), master)

        for trial in trials:
            outside.write_text("outside")
            copy.edit(("a", b"mutated"))
            for harm, name in trial:
                with suppress(OSError):
                    HARM[harm](copy.folder / name, outside)
            left_outside = outside.read_text()
            copy.restore(copy.pristine)
            copy.edit(None)

            assert picture(copy.folder) == picture(master)
            assert outside.read_text() == left_outside
