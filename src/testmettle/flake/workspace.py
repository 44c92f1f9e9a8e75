"""The project, settings and history that a flake command works with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from testmettle.flake.store import database
from testmettle.flake.store.address import Address
from testmettle.model.errors import UserError
from testmettle.project.ci import TOKEN_VARIABLES
from testmettle.project.flake_settings import FlakeSettings
from testmettle.project.root import find_root, hidden_folder
from testmettle.project.settings import load_settings

_SHORTEST_SECRET = 8  # Blanking out a shorter one would mangle ordinary words.


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: FlakeSettings
    address: Address

    @classmethod
    def find(cls, db: str | None = None, **flags: object) -> "Workspace":
        """Find the current folder's workspace. Flags that are not None overrule the settings of the same name."""
        root = find_root(Path.cwd())
        given = {name: value for name, value in flags.items() if value is not None}
        return cls.of(root, msgspec.structs.replace(load_settings(root).flake, **given), db)

    @classmethod
    def of(cls, root: Path, settings: FlakeSettings, db: str | None = None) -> "Workspace":
        db = db or os.environ.get("METTLE_DB")
        return cls(root, settings, Address.parse(db) if db else Address.of_file(root / ".mettle" / "history.db"))

    @property
    def secrets(self) -> set[str]:
        found = [*self.address.secrets, *(os.environ.get(name, "").strip() for name in TOKEN_VARIABLES)]
        return {secret for secret in found if len(secret) >= _SHORTEST_SECRET}

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if (file := self.address.file) and file.parent == self.root / ".mettle":
            hidden_folder(self.root, ".mettle")
        elif file:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UserError(f"Cannot make {file.parent}: {error.strerror}.", "Choose another place.") from error
        with database.writing(self.address) as connection:
            yield connection
