"""Django's test databases: migrated once in the baseline, then cloned from that template for each trial.

A clone is clean whatever the last trial did, and however it ended.
"""

import ast
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...model.plan import DatabaseUse
from ..sandbox.layout import Layout

CLONED_VENDORS = ("postgresql", "sqlite")


class Databases:
    def __init__(self, layout: Layout, number: int, on_migrate: Callable[[], None] | None = None) -> None:
        """With `on_migrate`, a migrated database is saved as the template."""
        self._layout, self._number, self._on_migrate = layout, number, on_migrate
        self._reuse: DatabaseUse = "template"
        self._edited = ""
        self._is_installed = False

    def use(self, reuse: DatabaseUse, edited: str) -> None:
        """Take over the making of test databases, if the suite has any."""
        self._reuse, self._edited = reuse, edited
        if self._is_installed or not _is_in_use():
            return
        self._is_installed = True
        from django.db.backends.base.creation import BaseDatabaseCreation as Creation

        create, destroy = Creation.create_test_db, Creation.destroy_test_db

        def create_test_db(creation: Any, *arguments: Any, **options: Any) -> str:
            return self._create(creation, options, lambda: create(creation, *arguments, **options | {"keepdb": False}))

        def destroy_test_db(
            creation: Any, name: Any = None, verbosity: int = 1, keepdb: bool = False, **rest: Any
        ) -> None:
            # The next trial drops it anyway, and the worker does at its end.
            destroy(creation, name, verbosity, creation.connection.vendor == "postgresql", **rest)

        Creation.create_test_db, Creation.destroy_test_db = create_test_db, destroy_test_db

    def disconnect(self) -> None:
        """Before a fork. Django connects again when it needs to."""
        if _is_in_use():
            for connection in sys.modules["django.db"].connections.all():
                connection.close()

    def _create(self, creation: Any, options: dict[str, Any], migrate: Callable[[], str]) -> str:
        connection, name = creation.connection, creation._get_test_db_name()
        if connection.vendor not in CLONED_VENDORS:
            return migrate()
        if connection.vendor == "postgresql":
            connection.settings_dict["TEST"]["NAME"] = name = self._own_name(connection, name)
            self._remember(connection, name)
            _drop(connection, name)
        stem = self._layout.databases / hashlib.sha256(connection.alias.encode()).hexdigest()[:16]
        record = stem.with_suffix(".json")
        template = json.loads(record.read_bytes()) if self._reuse != "migrate" and record.exists() else None
        if template and (self._reuse == "template" or self._still_fits(template)):
            _clone(connection, template["name"], name)
            if options.get("serialize"):
                connection._test_serialized_contents = creation.serialize_db_to_string()
            connection.ensure_connection()
            return str(name)
        migrate()
        if self._on_migrate:
            self._on_migrate()
            saved = str(stem.with_suffix(".sqlite3"))
            if connection.vendor == "postgresql":
                saved = f"{name[:40]}_mettle_template{self._number}"
            self._save(connection, name, saved)
            record.write_text(json.dumps({"name": saved, "models": _models(), "inputs": self._migration_inputs()}))
        return str(name)

    def _own_name(self, connection: Any, name: str) -> str:
        """The name that it has under xdist, unless the user keeps a database of that name or all workers would."""
        suffix, made = f"_gw{self._number}", self._own_list()
        if name.endswith(suffix):
            if made.exists() and json.dumps([connection.alias, name]) in made.read_text("utf-8"):
                return name
            with connection._nodb_cursor() as cursor:
                cursor.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
                if not cursor.fetchone():
                    return name
        return f"{name.removesuffix(suffix)[:40]}_mettle{suffix}"

    def _save(self, connection: Any, name: str, template: str) -> None:
        if connection.vendor == "postgresql":
            self._remember(connection, template)
            _drop(connection, template)
            _copy(connection, name, template)
            connection.ensure_connection()
        else:
            with closing(connection.Database.connect(template)) as saved:
                connection.connection.backup(saved)

    def _still_fits(self, template: dict[str, Any]) -> bool:
        """Whether a mutation of code that runs at import would have left the migrated database as it is."""
        edited = os.path.relpath(self._edited, self._layout.project)
        return edited not in template["inputs"] and _models() == template["models"]

    def _migration_inputs(self) -> list[str]:
        """The project's migrations, and the files that they import."""
        from django.db.migrations import Migration

        project = str(self._layout.project)
        modules = [sys.modules.get(kind.__module__) for kind in Migration.__subclasses__()]
        modules += [
            sys.modules.get(name) for ours in modules if _file(ours).startswith(project) for name in _imports(ours)
        ]
        return sorted(
            {os.path.relpath(_file(module), project) for module in modules if _file(module).startswith(project)}
        )

    def _remember(self, connection: Any, name: str) -> None:
        with self._own_list().open("a", encoding="utf-8") as file:
            file.write(json.dumps([connection.alias, name]) + "\n")

    def _own_list(self) -> Path:
        return made_databases(self._layout, self._number)

    def drop_all(self) -> None:
        from django.db import connections
        from django.db.backends.base.base import BaseDatabaseWrapper

        # pytest-django blocks this method outside database tests.
        BaseDatabaseWrapper.ensure_connection = lambda self: self.connection or self.connect()
        for line in set(self._own_list().read_text("utf-8").splitlines()):
            alias, name = json.loads(line)
            _drop(connections[alias], name)


def made_databases(layout: Layout, number: int) -> Path:
    return layout.databases / f"made-by-{number}"


def _is_in_use() -> bool:
    return "django.db" in sys.modules and bool(sys.modules["django.conf"].settings.configured)


def _drop(connection: Any, name: str) -> None:
    with connection._nodb_cursor() as cursor:
        # The server may not have noticed yet that an aborted trial is gone.
        force = " WITH (FORCE)" if cursor.db.pg_version >= 130000 else ""
        cursor.execute(f"DROP DATABASE IF EXISTS {connection.ops.quote_name(name)}{force}")


def _copy(connection: Any, template: str, name: str) -> None:
    connection.close()
    getattr(connection, "close_pool", lambda: None)()
    with connection._nodb_cursor() as cursor:
        quote = connection.ops.quote_name
        cursor.execute(f"CREATE DATABASE {quote(name)} TEMPLATE {quote(template)}")


def _clone(connection: Any, template: str, name: str) -> None:
    if connection.vendor == "postgresql":
        _copy(connection, template, name)
    connection.close()
    sys.modules["django.conf"].settings.DATABASES[connection.alias]["NAME"] = connection.settings_dict["NAME"] = name
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(connection.Database.connect(template)) as saved:
            saved.backup(connection.connection)


def _models() -> str:
    """What the test database takes from models rather than from migrations."""
    from django.apps import apps
    from django.db.migrations.loader import MigrationLoader
    from django.db.migrations.state import ModelState
    from django.db.migrations.writer import MigrationWriter

    facts: list[object] = []
    for model in apps.get_models():
        meta = model._meta
        facts.append([meta.label, meta.verbose_name_raw, meta.permissions, meta.default_permissions])
        package, _ = MigrationLoader.migrations_module(meta.app_label)
        if not _has_modules(package):
            state = ModelState.from_model(model)
            for part in (*state.fields.items(), state.options):
                try:
                    facts.append(MigrationWriter.serialize(part)[0])
                except ValueError:  # A lambda as a default, say: nothing can be compared, so nothing is reused.
                    facts.append(os.urandom(8))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _has_modules(package: str | None) -> bool:
    from django.db import connections

    if not package or any(connection.settings_dict["TEST"]["MIGRATE"] is False for connection in connections.all()):
        return False
    with suppress(ImportError, ValueError):
        return getattr(importlib.util.find_spec(package), "origin", None) is not None
    return False


def _file(module: Any) -> str:
    return getattr(module, "__file__", None) or ""


def _imports(module: Any) -> Iterator[str]:
    for node in ast.walk(ast.parse(Path(_file(module)).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
