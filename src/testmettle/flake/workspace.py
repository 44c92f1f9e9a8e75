"""The project, settings and history that a flake command works with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from testmettle.flake.store import database
from testmettle.flake.store.address import Address
from testmettle.model.errors import UserError
from testmettle.model.secrets import Secrets
from testmettle.project.flake_settings import FlakeSettings
from testmettle.project.root import find_root, hidden_folder, history_file
from testmettle.project.settings import load_settings


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: FlakeSettings
    address: Address
    checkout: Path | None  # Where git can be asked about the runs. None if they may be another repository's.
    package: str | None  # The project's path in the repository, if it shares that one's history.

    @classmethod
    def find(cls, db: str | None = None, **flags: object) -> "Workspace":
        """Find the current folder's workspace. Flags that are not None overrule the settings of the same name."""
        root = find_root(Path.cwd())
        workspace = cls.of(root, load_settings(root).flake, db)
        given = {name: value for name, value in flags.items() if value is not None}
        return replace(workspace, settings=msgspec.structs.replace(workspace.settings, **given))

    @classmethod
    def of(cls, root: Path, settings: FlakeSettings, db: str | None = None) -> "Workspace":
        """Make a project's workspace. A package that has no settings for it takes those of the history's owner."""
        file = history_file(root)
        owner = file.parent.parent
        if owner != root and settings == FlakeSettings():
            settings = load_settings(owner).flake
        db = db or os.environ.get("METTLE_DB")
        address = Address.parse(db) if db else Address.of_file(file)
        package = root.relative_to(owner).as_posix() if owner != root else None
        return cls(root, settings, address, checkout=root, package=package)

    @cached_property
    def secrets(self) -> Secrets:
        """The environment's, and the passwords of a history that a flag names."""
        passwords = {f"METTLE_DB_PASSWORD_{number}": one for number, one in enumerate(self.address.secrets)}
        return Secrets.of({**os.environ, **passwords})

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if (file := self.address.file) and file.parent.name == ".mettle":
            hidden_folder(file.parent.parent, ".mettle")
        elif file:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UserError(f"Cannot make {file.parent}: {error.strerror}.", "Choose another place.") from error
        with database.writing(self.address) as connection:
            yield connection
