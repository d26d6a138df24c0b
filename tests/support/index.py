"""A package index on loopback, whose small wheels the tests make, and whose faults they choose."""

import base64
import hashlib
import html
import io
import json
import re
import secrets
import tarfile
import threading
import time
import zipfile
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PYPROJECT = """\
[build-system]
requires = {tools}
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    exec(open("during_build.py").read())
    name = [name for name in os.listdir(".") if name.endswith(".whl")][0]
    shutil.copy(name, folder)
    return name
"""
NOTICE = b"<html><h1>Back soon</h1><a href='/status'>The application rests</a></html>"

# /simple/numpy/, or /stable.html, which lists every file
_PAGE = re.compile(r"/simple/(?P<name>[^/]+)/?|/stable\.html")
# bytes=0-499, bytes=500- or bytes=-500
_RANGE = re.compile(r"bytes=(?P<first>\d*)-(?P<last>\d*)")


def make_wheel(
    name, version, code="", requires=(), tag="py3-none-any", python=None, files=None, scripts=None
):
    """The file name and the bytes of a wheel whose package holds `VERSION` and `code`."""
    stem = name.replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    contents = {
        f"{stem}/__init__.py": f"VERSION = {version!r}\n{code}\n",
        **(files or {}),
        f"{info}/METADATA": _metadata(name, version, requires, python),
        f"{info}/WHEEL": _lines(
            "Wheel-Version: 1.0", "Generator: tests", "Root-Is-Purelib: true", f"Tag: {tag}"
        ),
    }
    if scripts:
        contents[f"{info}/entry_points.txt"] = "[console_scripts]\n" + scripts
    rows = [_record_row(path, text.encode()) for path, text in contents.items()]
    contents[f"{info}/RECORD"] = _lines(*rows, f"{info}/RECORD,,")

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in contents.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{stem}-{version}-{tag}.whl", buffer.getvalue()


def _metadata(name, version, requires, python):
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        f"Project-URL: Changelog, https://example.invalid/{name}/changes",
    ]
    if python:
        fields.append(f"Requires-Python: {python}")
    for extra in re.findall(r"extra == '(\w+)'", "\n".join(requires)):
        fields.append(f"Provides-Extra: {extra}")
    for requirement in requires:
        fields.append(f"Requires-Dist: {requirement}")
    return _lines(*fields)


def _record_row(path, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest())
    return f"{path},sha256={digest.decode().rstrip('=')},{len(data)}"


def _lines(*lines):
    return "\n".join(lines) + "\n"


def source_tree(name, version, during_build="", tools=(), late_tools=(), **wheel):
    """A project with its own back end. It declares `tools`, and asks for `late_tools` once run."""
    hook = f"def get_requires_for_build_wheel(settings=None): return {list(late_tools)}\n"
    filename, data = make_wheel(name, version, **wheel)
    return {
        "pyproject.toml": PYPROJECT.format(tools=json.dumps(list(tools))).encode(),
        "backend.py": (BACKEND + hook).encode(),
        "during_build.py": during_build.encode(),
        filename: data,
    }


@dataclass
class File:
    """A wheel or a source archive on the index."""

    name: str
    filename: str
    data: bytes
    day: str
    yanked: bool = False
    python: str | None = None
    listed_hash: str | None = None  # shown on the page in place of the true one


class Index:
    """A running index. `requests` lists the paths that it was asked for.

    Each of `faults` is (a pattern of a path, what to do, how many times). What to do is an HTTP
    status, `cut` (send half), `wrong` (send another wheel), `notice` (send a maintenance page) or
    `slow`.
    """

    def __init__(self, login=None, tls=None):
        self.files = []
        self.faults = []
        self.requests = []
        self.raw = {}
        self.has_times = True
        self.is_json = True
        self.api_version = "1.1"
        self.login = login

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        scheme = "http"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
            scheme = "https"
        # Ports are used again, so the prefix keeps one test's cached pages from another.
        self.prefix = f"/{secrets.token_hex(4)}"
        self.root = f"{scheme}://127.0.0.1:{self._server.server_port}{self.prefix}"
        self.url = f"{self.root}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, name, version, code="", day="2020-01-01", yanked=False, **wheel):
        """Publish a wheel. It holds the index's prefix, so no two tests share an environment."""
        filename, data = make_wheel(name, version, f"# {self.prefix}\n{code}", **wheel)
        self.files.append(File(name, filename, data, day, yanked, wheel.get("python")))

    def add_source(self, name, version, day="2020-01-01", **tree):
        """Publish a source archive."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, data in source_tree(name, version, **tree).items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        self.files.append(File(name, f"{name}-{version}.tar.gz", buffer.getvalue(), day))

    def serve(self, path, data):
        """Publish any bytes. Gives their entry for a case's `files`."""
        self.raw[f"/{path}"] = data
        return {"url": f"{self.root}/{path}", "sha256": hashlib.sha256(data).hexdigest()}

    def answer(self, path):
        """The body for a path, which is None if there is none, and its content type."""
        page = _PAGE.fullmatch(path)
        if page:
            return self.page(page["name"])
        for file in self.files:
            if path.replace("%2B", "+") == f"/files/{file.filename}":
                return file.data, "application/octet-stream"
        return self.raw.get(path), "application/octet-stream"

    def page(self, name):
        """One package's page, or with no name a flat list of all files."""
        entries = [self._entry(file) for file in self.files if name in (file.name, None)]
        if not entries:
            return None, ""
        if self.is_json and name:
            page = {"meta": {"api-version": self.api_version}, "name": name, "files": entries}
            return json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json"

        links = []
        for entry in entries:
            target = f"{entry['url']}#sha256={entry['hashes']['sha256']}"
            links.append(f'<a href="{target}">{html.escape(entry["filename"])}</a>')
        return "\n".join(links).encode(), "text/html"

    def _entry(self, file):
        entry = {
            "filename": file.filename,
            "url": f"{self.root}/files/{file.filename.replace('+', '%2B')}",
            "hashes": {"sha256": file.listed_hash or hashlib.sha256(file.data).hexdigest()},
            "yanked": file.yanked,
            "requires-python": file.python,
        }
        if self.has_times and file.day:
            entry["upload-time"] = f"{file.day}T23:30:00Z"
        return entry

    def fault(self, path):
        """Use up one time of the first fault that matches, and give what to do."""
        for number, (pattern, what, times) in enumerate(self.faults):
            if times and re.search(pattern, path):
                self.faults[number] = (pattern, what, times - 1)
                return what
        return None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:  # the client hung up, or refused the certificate
            return

    def do_GET(self):
        index = self.server.index
        path = self.path.removeprefix(index.prefix)
        index.requests.append(path)
        data, content_type = index.answer(path)
        fault = index.fault(path)

        status = self._status(data, fault)
        if status != 200:
            data = b""
        if fault == "wrong":
            filename = path.rpartition("/")[2]
            name, version, *_ = filename.split("-")
            _, data = make_wheel(name, version, "OTHER = 1")
        elif fault == "notice":
            data = NOTICE
            content_type = "text/html"
        elif fault == "slow":
            time.sleep(3)

        span = _RANGE.fullmatch(self.headers["Range"] or "")
        if span and status == 200:
            first, last = _bounds(span, len(data))
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
            data = data[first : last + 1]
        else:
            self.send_response(status)
        caching = "max-age=999999, immutable" if "/files/" in path else "no-cache"
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Cache-Control", caching)
        self.end_headers()

        if fault == "cut":
            data = data[: len(data) // 2]
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET

    def _status(self, data, fault):
        login = self.server.index.login
        if login:
            expected = "Basic " + base64.b64encode(login.encode()).decode()
            if self.headers["Authorization"] != expected:
                return 401
        if isinstance(fault, int):
            return fault
        if data is None:
            return 404
        return 200


def _bounds(span, size):
    """The first and the last byte that a Range header asks for."""
    end = size - 1
    if not span["first"]:
        return max(0, size - int(span["last"])), end
    if not span["last"]:
        return int(span["first"]), end
    return int(span["first"]), min(int(span["last"]), end)
