"""Where a history is kept, and how to name that place without its password."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from testmettle.model.errors import UserError

_MISTYPED_URL = re.compile(r"^(?:postgres|postgresql|sqlite):|password=|:[^/\\]*@", re.IGNORECASE)
_FORMS = (
    "Give a file's path, sqlite:///PATH, or postgresql://USER:PASSWORD@HOST/DATABASE with special characters %-encoded."
)


@dataclass(frozen=True, repr=False)
class Address:
    url: URL

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read a path or a URL. No error quotes the text, since it may hold a password."""
        if "://" not in text:
            if _MISTYPED_URL.search(text):  # Or a password would become the name of a folder.
                raise UserError("The history's address is neither a path nor a URL.", _FORMS)
            return cls.of_file(Path(os.path.expanduser(text)))
        try:
            url = make_url(text.strip())
            # The drivers would raise errors of their own for text that is not Unicode, and for a host such as `a..b`.
            text.encode()
            (url.host or "").encode("idna")
        except (ArgumentError, ValueError):
            raise _malformed() from None
        if "%00" in text:
            raise _malformed()
        backend = url.get_backend_name().lower()
        if backend == "sqlite" and url.database and url.database != ":memory:" and not url.host:
            return cls.of_file(Path(url.database))
        if backend not in ("postgres", "postgresql"):
            raise UserError("The history's URL names neither an SQLite file nor a PostgreSQL database.", _FORMS)
        if text.count("@") > 1 or "@" in f"{url.host}{url.database}":  # The rest of a password that has an @ in it.
            raise _malformed()
        return cls(url.set(drivername="postgresql+psycopg"))

    @classmethod
    def of_file(cls, path: Path) -> "Address":
        return cls(URL.create("sqlite", database=str(path.absolute())))

    @property
    def file(self) -> Path | None:
        return Path(self.url.database or "") if self.url.drivername == "sqlite" else None

    @property
    def may_exist(self) -> bool:
        """Whether there may be a history. A file that is out of reach must not read as an empty one."""
        if not self.file:
            return True
        try:
            self.file.stat()
        except FileNotFoundError:  # Windows says so too of a path that leads through a file.
            return any(map(os.path.isfile, self.file.parents))
        except OSError:
            pass
        return True

    @property
    def secrets(self) -> list[str]:
        found = [self.url.password, *(value for name, value in self.url.query.items() if "password" in name.lower())]
        return [secret for secret in found if secret and isinstance(secret, str)]

    def __str__(self) -> str:
        url = self.url
        return str(self.file or URL.create("postgresql", host=url.host, port=url.port, database=url.database))


def _malformed() -> UserError:
    return UserError("The history's URL is malformed.", _FORMS)
