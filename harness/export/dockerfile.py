"""A cell as a Dockerfile that holds the case's files, so that it builds with no context."""

from __future__ import annotations

import base64
import json
import shlex
from collections.abc import Iterator

from harness.errors import BadInput
from harness.export.shared import Export
from harness.model.axis import variables_of
from harness.model.case import Cell, Download
from harness.model.lock import Interpreter
from harness.model.redaction import redact
from harness.model.wants import parse_git
from harness.system.packages import install_line
from harness.workspace.cases import CASE_FILE

MOST_EMBEDDED = 2**20  # bytes, in all of a case's files

# A Dockerfile's line holds 65,535 characters, and base64 makes four of every three bytes.
_CHUNK_BYTES = 45_000
_MICROMAMBA = "micromamba-1.5.8-0.tar.bz2"
_WORK = "/work"
_REQUIREMENTS = "/tmp/requirements.txt"

# Programs for `python -c`, since Python is the one tool that every image here has.
# Arguments: PATH MODE BASE64
_WRITE_CHUNK = (
    "import base64,os,sys; "
    "os.makedirs(os.path.dirname(sys.argv[1]), exist_ok=True); "
    "open(sys.argv[1], sys.argv[2]).write(base64.b64decode(sys.argv[3]))"
)
# Arguments: URL PATH SHA256
_DOWNLOAD = (
    "import hashlib,os,sys,urllib.request as r; "
    "_, url, path, sha = sys.argv; "
    "data = r.urlopen(url).read(); "
    "assert hashlib.sha256(data).hexdigest() == sha; "
    "os.makedirs(os.path.dirname(path), exist_ok=True); "
    "open(path, 'wb').write(data)"
)


def render(export: Export) -> str:
    _check_exportable(export)
    lines = [
        *_header(export),
        *_base_image(export),
        *_system_packages(export),
        *_python_packages(export),
        f"WORKDIR {_WORK}",
        *_checkout(export),
        *_case_files(export),
        _command(export.cell),
    ]
    return "\n".join(lines) + "\n"


def _check_exportable(export: Export) -> None:
    platform = export.lock.target.platform
    if platform != "linux":
        raise BadInput(
            f"a Dockerfile holds Linux, and this cell is for {platform}. Use --format script."
        )
    for file in export.lock.files:
        if file.source and not file.source.startswith("git+http"):
            raise BadInput(
                f"{file.name} comes from this machine, which a Dockerfile cannot reach. "
                "Use a version or git+https."
            )
    size = sum(map(len, export.case.contents.values()))
    if size > MOST_EMBEDDED:
        raise BadInput(
            f"{export.case.name} has over 1 MB of files, too much for a Dockerfile. "
            "List data under 'files'."
        )


def _header(export: Export) -> Iterator[str]:
    for comment in export.comments():
        # Without the dash, Docker would take a title such as "syntax=..." as a parser directive.
        yield f"# - {comment}"
    yield "# docker build -t repro - < FILE && docker run --rm repro"


def _base_image(export: Export) -> Iterator[str]:
    interpreter = export.lock.interpreter
    own_image = export.cell.axes.get("image")
    image = own_image or f"python:{interpreter.minor}-slim"
    yield f"ARG BASE={image}"
    yield "FROM $BASE"
    if own_image:
        yield from _install_python(interpreter)


def _install_python(interpreter: Interpreter) -> Iterator[str]:
    """The interpreter from conda-forge, for an image other than Python's own."""
    import rattler  # slow to import, and only this case needs it

    channel = rattler.Channel("conda-forge").base_url.rstrip("/")
    subdir = next(file.subdir for file in interpreter.files if file.name == "python")
    fetch = f"curl -fsSL {channel}/{subdir}/{_MICROMAMBA} | tar -xj -C /tmp bin/micromamba"
    create = (
        "/tmp/bin/micromamba create -y -q -p /opt/python -c conda-forge "
        f"python={interpreter.version} pip"
    )
    yield f"RUN {install_line(('ca-certificates', 'curl', 'bzip2'))}"
    yield f"RUN {fetch} && {create}"
    yield "ENV PATH=/opt/python/bin:$PATH"


def _system_packages(export: Export) -> Iterator[str]:
    packages = list(export.case.system_packages)
    installs_from_git = any(file.source for file in export.lock.files)
    if export.commit or installs_from_git:
        packages.append("git")
    if packages:
        yield f"RUN {install_line(tuple(packages))}"


def _python_packages(export: Export) -> Iterator[str]:
    # The embedded file is base64, so the pins are listed for the reader as well.
    for file in export.lock.files:
        yield f"#   {export.requirement(file)}"
    requirements = "\n".join(export.requirement_lines())
    yield from _embed(_REQUIREMENTS, requirements.encode())
    yield _run("python", "-m", "pip", "install", "--no-deps", "-r", _REQUIREMENTS)


def _checkout(export: Export) -> Iterator[str]:
    if not export.commit:
        return
    repository = parse_git(export.cell.axes["checkout"])
    yield _run("git", "clone", "--recursive", "--", redact(repository.text), ".")
    yield _run("git", "checkout", export.commit)


def _case_files(export: Export) -> Iterator[str]:
    case = export.case
    for name, content in case.contents.items():
        path = f"{_WORK}/{name}"
        if name != CASE_FILE:
            yield from _embed(path, content)
        if name in case.executables:
            yield _run("chmod", "+x", path)
    for download in case.files:
        url = redact(download.url)
        yield _run("python", "-c", _DOWNLOAD, url, _destination(download), download.sha256)


def _destination(download: Download) -> str:
    if download.path.startswith("~/"):
        return "/root/" + download.path.removeprefix("~/")
    return f"{_WORK}/{download.path}"


def _command(cell: Cell) -> str:
    words = ["env"]
    for name, value in variables_of(cell.axes).items():
        words.append(f"{name}={value}")
    words += cell.case.command or ("python", cell.script)
    # A container's first process ignores most signals, so a shell stays in front of the script.
    # The `exit` keeps that shell from replacing itself with its only command.
    shell_line = f"{shlex.join(words)}; exit $?"
    return f"CMD {json.dumps(['sh', '-c', shell_line])}"


def _embed(path: str, content: bytes) -> Iterator[str]:
    """Instructions that write a file, a chunk at a time."""
    mode = "wb"
    starts = range(0, len(content), _CHUNK_BYTES) or [0]  # an empty file is written too
    for start in starts:
        chunk = content[start : start + _CHUNK_BYTES]
        yield _run("python", "-c", _WRITE_CHUNK, path, mode, base64.b64encode(chunk).decode())
        mode = "ab"


def _run(*words: str) -> str:
    """A RUN instruction in exec form, which no shell interprets."""
    return f"RUN {json.dumps(words)}"
