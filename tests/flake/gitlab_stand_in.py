"""GitLab's generic package registry, as its documentation describes it, with object storage on a second port."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "glpat-stand-in-0123456789"
PACKAGES = re.compile(r"/api/v4/projects/(?:42|team%2Fapp)/packages(.*)")


@dataclass
class Package:
    id: int
    name: str
    version: str
    package_type: str
    content: bytes | None


class GitLab:
    def __init__(self):
        self.packages = []
        self.requests = []  # Method, path and headers.
        self.storage_requests = []
        self.may_delete = True
        self.redirects = False
        self.limited = set()  # Methods whose next request gets a 429.
        self.failing = set()  # Likewise, a 502.
        self.hidden = set()  # Ids left out of listings, as if they were being published at this moment.
        self.before_download = lambda: None
        self._lock = threading.RLock()
        self._last_id = 0
        self._servers = [_server(self._answer), _server(self._answer_as_storage)]
        self.url, self._storage = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        self.job = {"CI_API_V4_URL": f"{self.url}/api/v4", "CI_PROJECT_ID": "42", "CI_JOB_TOKEN": TOKEN}

    def __enter__(self):
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def add(self, version, content, name="flake-history", package_type="generic"):
        self._last_id += 1
        self.packages.append(Package(self._last_id, name, version, package_type, content))
        return self.packages[-1]

    def newest_bundle(self):
        """What the viewer would show."""
        return json.loads([one for one in self.packages if one.name == "flake-history"][-1].content)

    def _answer(self, method, url, headers, body):
        with self._lock:
            self.requests.append((method, url.path, headers))
            if TOKEN not in (headers.get("JOB-TOKEN"), headers.get("PRIVATE-TOKEN")):
                return 401, {}, {"message": f"401 Unauthorized: {headers.get('PRIVATE-TOKEN')}"}
            if method in self.limited:
                self.limited.remove(method)
                return 429, {"Retry-After": "0"}, {"message": "Retry later"}
            if method in self.failing:
                self.failing.remove(method)
                return 502, {}, b"<html>Bad Gateway</html>"
            if not (match := PACKAGES.fullmatch(url.path)):
                return 404, {}, {"message": "404 Project Not Found"}
            if not match[1]:
                return self._list(dict(parse_qsl(url.query)))
            if method == "DELETE":
                return self._delete(int(match[1][1:]))
            _, _, name, version, file = match[1].split("/")
            assert file == "bundle.json"
            return self._put(name, version, body) if method == "PUT" else self._get(name, version)

    def _list(self, query):
        found = [
            one for one in self.packages if query.get("package_name", "") in one.name and one.id not in self.hidden
        ]
        found = found[::-1] if query.get("sort") == "desc" else found
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        listed = [
            {key: value for key, value in vars(one).items() if key != "content"}
            | {"created_at": "2026-03-02T00:00:00Z"}
            for one in found[(page - 1) * size : page * size]
        ]
        return 200, {"X-Next-Page": str(page + 1) if page * size < len(found) else ""}, listed

    def _find(self, name, version):
        wanted = (name, version, "generic")
        return next((one for one in self.packages if (one.name, one.version, one.package_type) == wanted), None)

    def _put(self, name, version, body):
        (self._find(name, version) or self.add(version, None, name)).content = body
        return 201, {}, {"message": "201 Created"}

    def _get(self, name, version):
        self.before_download()
        package = self._find(name, version)
        if not package or package.content is None:
            return 404, {}, {"message": "404 Package Not Found"}
        if self.redirects:
            return 302, {"Location": f"{self._storage}/{package.id}?signature=s"}, b""
        return 200, {}, package.content

    def _delete(self, number):
        if not self.may_delete:
            return 403, {}, {"message": "403 Forbidden"}
        before, self.packages = self.packages, [one for one in self.packages if one.id != number]
        return 404 if before == self.packages else 204, {}, b""

    def _answer_as_storage(self, _method, url, headers, _body):
        self.storage_requests.append(headers)
        return 200, {}, next(one.content for one in self.packages if url.path == f"/{one.id}")


def _server(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.command, urlsplit(self.path), self.headers, sent)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
