"""Reads a repository's CODEOWNERS and its list of files, once they are needed."""

import os
import subprocess
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from testmettle.flake.model import Test
from testmettle.flake.owners.files import Files
from testmettle.flake.owners.rules import Rules
from testmettle.model.errors import UserError

# GitHub looks in the first three and GitLab in the last three, each in this order.
PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
LARGEST_FILE = 3 << 20  # GitHub's limit.


class Repository:
    def __init__(self, root: Path) -> None:
        """`root` is the project's, which may lie below the top of the repository."""
        self._top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), root)
        self._owners_of_file = cache(lambda file: self._rules.owners_of(file) if self._rules else ())

    @property
    def has_owners(self) -> bool:
        return self._rules is not None

    def file_of(self, test: Test) -> str | None:
        files = self._files.of(test)
        return files[0] if len(files) == 1 else None

    def owners_of(self, test: Test) -> tuple[str, ...]:
        """Name a test's owners. If several files may be the test's, they must have the same owners."""
        found = set(map(self._owners_of_file, self._files.of(test))) if self.has_owners else set()
        return found.pop() if len(found) == 1 else ()

    @cached_property
    def _rules(self) -> Rules | None:
        place = next((place for place in PLACES if os.path.isfile(self._top / place)), None)
        if place is None:
            return None
        path = self._top / place
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise UserError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB.", "Shorten it.")
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.", "Make it a file that you may read.") from error
        except UnicodeError as error:
            raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
        has_gitlabs_files = any(os.path.exists(self._top / name) for name in (".gitlab", ".gitlab-ci.yml"))
        return Rules(text, is_gitlabs=has_gitlabs_files and place != PLACES[0])

    @cached_property
    def _files(self) -> Files:
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        with suppress(OSError, subprocess.CalledProcessError):
            listed = subprocess.run(command, cwd=self._top, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            return Files(dict.fromkeys(os.fsdecode(listed.stdout).split("\0")[:-1]))
        return Files(path.relative_to(self._top).as_posix() for path in self._top.rglob("*.*"))
