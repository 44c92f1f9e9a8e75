"""The `flake-history` package in a GitLab project's generic package registry."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.installing import missing_extra
from testmettle.model.secrets import Secrets

PACKAGE = "flake-history"
FILE = "bundle.json"

_TIMEOUT = 120  # Seconds of silence. GitLab checksums a large upload before it answers.
_PAGE = 100  # The most that GitLab allows.


@dataclass(frozen=True)
class Access:
    url: str
    project: str
    private_token: str | None = field(default=None, repr=False)
    job_token: str | None = field(default=None, repr=False)


class Version(msgspec.Struct, frozen=True):
    id: int
    name: str = ""
    version: str | None = None
    package_type: str = "generic"
    created_at: str = ""


class Refused(UserError):
    """GitLab answered with an error."""

    def __init__(self, problem: str, remedy: str, status: int | None) -> None:
        super().__init__(problem, remedy)
        self.status = status


class Registry:
    """python-gitlab tries a request ten more times after a 429, a 502 and the like, or a lost connection."""

    def __init__(self, access: Access) -> None:
        try:
            import gitlab
        except ImportError:
            raise missing_extra("Talking to GitLab needs a client.", "gitlab") from None
        self._token = access.private_token or access.job_token
        if self._token and not (self._token.isascii() and self._token.isprintable()):
            raise UserError("The GitLab token has a character that no token has.", "Copy it again.")
        self._server = _server(access.url)
        self._project = access.project
        self._packages = f"/projects/{quote(access.project, safe='%')}/packages"
        self._client = gitlab.Gitlab(
            self._server,
            private_token=access.private_token,
            job_token=None if access.private_token else access.job_token,
            timeout=_TIMEOUT,
            retry_transient_errors=True,
            session=_session_without_token_leaks(),
        )

    def versions(self) -> list[Version]:
        """List the package's versions, newest first."""
        found: dict[int, Version] = {}
        query = {"package_name": PACKAGE, "package_type": "generic", "order_by": "created_at", "sort": "desc"}
        with self._request_errors("list the packages"):
            for page in count(1):
                answer = self._client.http_request("get", self._packages, query | {"per_page": _PAGE, "page": page})
                listed = msgspec.json.decode(answer.content, type=list[Version])
                found |= {version.id: version for version in listed}
                if not listed or not (answer.headers.get("X-Next-Page") or "next" in answer.links):
                    break
        # GitLab's filter is fuzzy, and other packages are not ours to read or delete.
        ours = [one for one in found.values() if (one.name, one.package_type) == (PACKAGE, "generic") and one.version]
        return sorted(ours, key=lambda version: (version.created_at, version.id), reverse=True)

    def download(self, version: str, target: Path) -> None:
        with self._request_errors(f"download version {version}"):
            # Not streamed, so that a connection that breaks halfway is retried like any other.
            target.write_bytes(self._client.http_request("get", self._file(version)).content)

    def upload(self, bundle: Path) -> str:
        """Upload a new version, named by the microsecond: jobs that shared one would hide each other's file."""
        version = str(time.time_ns() // 1000)
        with self._request_errors("upload the bundle"):
            self._client.http_request("put", self._file(version), post_data=bundle.read_bytes(), raw=True)
        return version

    def delete(self, version: Version) -> None:
        with self._request_errors(f"delete version {version.version}"):
            self._client.http_request("delete", f"{self._packages}/{version.id}")

    def _file(self, version: str) -> str:
        return f"{self._packages}/generic/{PACKAGE}/{quote(version, safe='')}/{FILE}"

    @contextmanager
    def _request_errors(self, what: str) -> Iterator[None]:
        """Turn a failed request into an error that says what was tried and what to do."""
        from gitlab.exceptions import GitlabError

        where = f"Cannot {what} of project {self._project} at {self._server}"
        try:
            yield
        except GitlabError as error:
            problem = f"{where}: {self._blanked(error)}."
            raise Refused(problem, _REMEDIES.get(error.response_code, _CHECK_URL), error.response_code) from None
        except (OSError, ValueError, msgspec.DecodeError) as error:  # The errors of `requests` are OSErrors.
            raise UserError(f"{where}: {self._blanked(error)}.", _CHECK_URL) from None

    def _blanked(self, error: Exception) -> str:
        text = Secrets(filter(None, [self._token])).mask(str(error))
        return " ".join(text.partition("?")[0].split())[:300]  # A storage URL's query is a credential too.


_CHECK_URL = "Check that the URL is the GitLab server's own, and that it is up."
_REMEDIES: dict[int | None, str] = {
    401: "Set METTLE_GITLAB_TOKEN to a valid token with the `api` scope, or run this in a GitLab job.",
    403: "Give the token a role that may do this, and check that the project's package registry is on.",
    404: "Check the project's id or path, and that the token may see it.",
    413: "Make the bundle smaller with `mettle flake prune`.",
    429: "GitLab is limiting requests. Try again later.",
    **dict.fromkeys(range(500, 600), "GitLab failed on every try. Run the command again: the history here is whole."),
}


def _session_without_token_leaks() -> Any:
    """Keep the token from a redirect to another host, which python-gitlab does not do in every version."""
    import requests

    class Session(requests.Session):
        def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
            if urlsplit(prepared_request.url)[:2] != urlsplit(response.request.url)[:2]:
                for header in ("PRIVATE-TOKEN", "JOB-TOKEN", "Authorization"):
                    prepared_request.headers.pop(header, None)

    return Session()


def _server(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc or "@" in url or parts.query:
        raise UserError(
            "The GitLab URL is malformed, or has credentials in it.",
            "Write it as https://gitlab.example.com, and put the token in METTLE_GITLAB_TOKEN.",
        )
    return url.rstrip("/").removesuffix("/api/v4")
