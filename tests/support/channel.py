"""A conda channel on loopback, whose small packages the tests make. Python is conda-forge's."""

import datetime as dt
import hashlib
import io
import json
import tarfile

from support.index import Index

SUBDIRS = ("noarch", "linux-64", "linux-aarch64", "win-64", "osx-64", "osx-arm64")


class Channel:
    """`server.faults` and `server.requests` are those of an `Index`."""

    def __init__(self, server: Index):
        self.server = server
        self.url = server.root
        self._records = {}
        self._publish()

    def add_module(self, name, version, code="", requires=(), depends=(), **options):
        """A Python package that holds `VERSION`, `ORIGIN` and `code`."""
        metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
        files = {
            f"site-packages/{name}/__init__.py": f"VERSION = {version!r}\nORIGIN = 'conda'\n{code}",
            f"site-packages/{name}-{version}.dist-info/METADATA": "\n".join(metadata),
        }
        self.add(name, version, files, depends=["python", *depends], noarch="python", **options)

    def add(
        self, name, version, files=None, depends=(), build="0", day="2020-01-01", noarch="generic"
    ):
        moment = dt.datetime.fromisoformat(f"{day}T12:00:00+00:00")
        index = {
            "name": name,
            "version": version,
            "build": build,
            "build_number": int(build.rpartition("_")[2]),
            "depends": list(depends),
            "noarch": noarch,
            "subdir": "noarch",
            "timestamp": int(moment.timestamp() * 1000),
        }
        # The address makes each test's packages its own, so that none shares an environment.
        contents = {f"share/{name}.txt": self.url, **(files or {})}
        paths = [_path_entry(path, text.encode()) for path, text in contents.items()]
        contents["info/index.json"] = json.dumps(index)
        contents["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths})
        data = _archive(contents)
        filename = f"{name}-{version}-{build}.tar.bz2"
        self.server.serve(f"noarch/{filename}", data)
        self._records[filename] = index | {
            "sha256": hashlib.sha256(data).hexdigest(),
            "size": len(data),
        }
        self._publish()

    def _publish(self):
        for subdir in SUBDIRS:
            packages = self._records if subdir == "noarch" else {}
            page = {"info": {"subdir": subdir}, "packages": packages, "packages.conda": {}}
            self.server.serve(f"{subdir}/repodata.json", json.dumps(page).encode())


def _path_entry(path, data):
    return {
        "_path": path,
        "path_type": "hardlink",
        "sha256": hashlib.sha256(data).hexdigest(),
        "size_in_bytes": len(data),
    }


def _archive(contents):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for path, text in contents.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            member.mtime = 1_600_000_000
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
