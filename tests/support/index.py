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

BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    exec(open("during_build.py").read())
    name = [name for name in os.listdir(".") if name.endswith(".whl")][0]
    shutil.copy(name, folder)
    return name
"""


def make_wheel(
    name, version, code="", requires=(), tag="py3-none-any", python=None, files=None, scripts=None
):
    stem = name.replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    head = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    head += [f"Project-URL: Changelog, https://example.invalid/{name}/changes"]
    head += [f"Requires-Python: {python}"] if python else []
    head += [
        f"Provides-Extra: {extra}"
        for line in requires
        for extra in re.findall(r"extra == '(\w+)'", line)
    ]
    contents = {
        f"{stem}/__init__.py": f"VERSION = {version!r}\n{code}\n",
        **(files or {}),
        f"{info}/METADATA": "\n".join([*head, *(f"Requires-Dist: {line}" for line in requires)])
        + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    if scripts:
        contents[f"{info}/entry_points.txt"] = "[console_scripts]\n" + scripts
    rows = [
        f"{path},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}"
        for path, data in ((path, text.encode()) for path, text in contents.items())
    ]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in {
            **contents,
            f"{info}/RECORD": "\n".join([*rows, f"{info}/RECORD,,"]) + "\n",
        }.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{stem}-{version}-{tag}.whl", buffer.getvalue()


def source_tree(name, version, during_build="", **wheel):
    """A project with a build back end of its own, which needs no build tools."""
    filename, data = make_wheel(name, version, **wheel)
    return {
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND.encode(),
        "during_build.py": during_build.encode(),
        filename: data,
    }


@dataclass
class File:
    name: str
    filename: str
    data: bytes
    day: str
    yanked: bool = False
    python: str | None = None
    listed_hash: str | None = None


class Index:
    """`faults` are (pattern of a path, what to do, how often): an HTTP status, `cut`, `wrong`, `notice` or `slow`."""

    def __init__(self, login=None, tls=None):
        self.files, self.faults, self.requests, self.raw = [], [], [], {}
        self.has_times = self.is_json = True
        self.api_version = "1.1"
        self.login = login
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.prefix = f"/{secrets.token_hex(4)}"
        self.root = (
            f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}{self.prefix}"
        )
        self.url = f"{self.root}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, name, version, code="", day="2020-01-01", yanked=False, **wheel):
        """The index's own mark goes into each wheel, so that no two tests share an environment."""
        filename, data = make_wheel(name, version, f"# {self.prefix}\n{code}", **wheel)
        self.files.append(File(name, filename, data, day, yanked, wheel.get("python")))

    def add_source(self, name, version, day="2020-01-01", **tree):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, data in source_tree(name, version, **tree).items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        self.files.append(File(name, f"{name}-{version}.tar.gz", buffer.getvalue(), day))

    def serve(self, path, data):
        self.raw[f"/{path}"] = data
        return {"url": f"{self.root}/{path}", "sha256": hashlib.sha256(data).hexdigest()}

    def page(self, name):
        entries = [
            {
                "filename": file.filename,
                "url": f"{self.root}/files/{file.filename.replace('+', '%2B')}",
                "hashes": {"sha256": file.listed_hash or hashlib.sha256(file.data).hexdigest()},
                "yanked": file.yanked,
                "requires-python": file.python,
                **({"upload-time": f"{file.day}T23:30:00Z"} if self.has_times and file.day else {}),
            }
            for file in self.files
            if name in (file.name, None)
        ]
        if not entries:
            return None, ""
        if self.is_json and name:
            page = {"meta": {"api-version": self.api_version}, "name": name, "files": entries}
            return json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json"
        links = (
            f'<a href="{e["url"]}#sha256={e["hashes"]["sha256"]}">{html.escape(e["filename"])}</a>'
            for e in entries
        )
        return "\n".join(links).encode(), "text/html"

    def answer(self, path):
        if found := re.fullmatch(r"/simple/([^/]+)/?|/stable\.html", path):
            return self.page(found[1])
        data = next(
            (
                file.data
                for file in self.files
                if path.replace("%2B", "+") == f"/files/{file.filename}"
            ),
            None,
        )
        return data or self.raw.get(path), "application/octet-stream"

    def fault(self, path):
        for number, (pattern, what, times) in enumerate(self.faults):
            if times and re.search(pattern, path):
                self.faults[number] = (pattern, what, times - 1)
                return what
        return None


def _handler(index):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def handle(self):
            try:
                super().handle()
            except OSError:
                return

        def do_GET(self):
            path = self.path.removeprefix(index.prefix)
            index.requests.append(path)
            (data, kind), fault = index.answer(path), index.fault(path)
            status = fault if isinstance(fault, int) else 404 if data is None else 200
            if (
                index.login
                and self.headers["Authorization"]
                != "Basic " + base64.b64encode(index.login.encode()).decode()
            ):
                status = 401
            data = data if status == 200 else b""
            if fault == "wrong":
                data = make_wheel(*path.rpartition("/")[2].split("-")[:2], "OTHER = 1")[1]
            if fault == "notice":
                data, kind = (
                    b"<html><h1>Back soon</h1><a href='/status'>The application rests</a></html>",
                    "text/html",
                )
            time.sleep(3 if fault == "slow" else 0)
            span = (
                re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
                if status == 200
                else None
            )
            self.send_response(206 if span else status)
            if span:
                first = int(span[1]) if span[1] else max(0, len(data) - int(span[2]))
                last = min(int(span[2]), len(data) - 1) if span[1] and span[2] else len(data) - 1
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
                data = data[first : last + 1]
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Accept-Ranges", "bytes")
            self.send_header(
                "Cache-Control", "max-age=999999, immutable" if "/files/" in path else "no-cache"
            )
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

        do_HEAD = do_GET

    return Handler
