"""One cell in a form that needs no harness."""

from __future__ import annotations

import ast
import base64
import json
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.errors import BadInput
from harness.model.axes import env_of
from harness.model.case import Cell
from harness.model.lock import DEFAULT_INDEX, LockedFile, Resolution
from harness.model.redaction import redact
from harness.model.text import plain
from harness.model.wants import parse_git
from harness.render.words import settings
from harness.system.packages import install_line
from harness.workspace.cases import CASE_FILE
from harness.workspace.text import decode

MOST_EMBEDDED = 2**20
_READ_AT_START = ("PYTHON", "LD_", "DYLD_", "MALLOC_", "LANG", "LC_")
_MICROMAMBA = "micromamba-1.5.8-0.tar.bz2"


@dataclass(frozen=True)
class Export:
    """`address` gives the download address of a file that is not on the default index."""

    cell: Cell
    resolution: Resolution
    commit: str | None
    address: Callable[[LockedFile], str]

    def comments(self) -> Iterator[str]:
        case = self.cell.case
        symptom = " or ".join(map(str, case.symptoms))
        lines = [
            case.title,
            case.source,
            settings(self.cell.shown),
            symptom and f"Symptom: {symptom}",
            *self.resolution.notes,
        ]
        return (
            f"# {' '.join(plain(line).split()).rstrip(chr(92))}".replace("coding", "Coding")
            for line in lines
            if line
        )

    def requirement(self, file: LockedFile) -> str:
        if file.source:
            return f"{file.name} @ {file.source if file.source.startswith('git+') else Path(file.source).as_uri()}"
        return (
            f"{file.name}=={file.version}"
            if file.index == DEFAULT_INDEX
            else f"{file.name} @ {self.address(file)}"
        )

    def hashed(self) -> list[str]:
        """pip wants a hash for every line or for none, and a folder or a git revision has none."""
        files = self.resolution.lock.files
        can = all(not file.source or file.source.endswith(".whl") for file in files)
        return [self.requirement(file) + f" --hash=sha256:{file.sha256}" * can for file in files]


def requirements(export: Export) -> str:
    lock = export.resolution.lock
    system = f"{lock.target.platform} {lock.target.cpu}"
    how = f"# For Python {lock.interpreter.minor} on {system}: pip install --no-deps -r FILE"
    return "\n".join([*export.comments(), how, *export.hashed()]) + "\n"


def _with_variables(source: str, variables: dict[str, str]) -> str:
    """They are set before the first import, but after what has to come first in a module."""
    lines = ["import os", f"os.environ.update({variables!a})"]
    if any(name.startswith(_READ_AT_START) for name in variables):
        again = "os.execv(sys.executable, [sys.executable, *sys.argv])"
        lines = [
            "import os, sys",
            f"if not os.environ.items() >= {variables!a}.items():",
            f"    {lines[1]}",
            f"    {again}",
        ]
    try:
        body = ast.parse(source).body
    except SyntaxError:
        body = []
    end = max(
        (
            node.end_lineno or 0
            for node in body
            if isinstance(node, ast.ImportFrom) and node.module == "__future__"
        ),
        default=0,
    )
    own = source.split("\n")
    return "\n".join([*own[:end], *lines, *own[end:]])


def script(export: Export) -> str:
    cell, case, lock = export.cell, export.cell.case, export.resolution.lock
    source = decode(case.contents[cell.script]) if cell.script in case.contents else ""
    helpers = [
        name
        for name in case.contents
        if name not in (cell.script, CASE_FILE)
        and Path(name).stem in source.replace('"', " ").replace("'", " ").replace(".", " ").split()
    ]
    if case.command or case.files or export.commit or helpers or not source:
        raise BadInput(
            f"{case.name} needs more than one file, so it cannot be one script. Use --format dockerfile."
        )
    pins = [f"#   {json.dumps(export.requirement(file))}," for file in lock.files]
    head = [
        "# /// script",
        f'# requires-python = "=={lock.interpreter.minor}.*"',
        "# dependencies = [",
        *pins,
        "# ]",
    ]
    if forced := [
        export.requirement(file) for file in lock.files if file.name in export.resolution.forced
    ]:
        head += ["# [tool.uv]", f"# override-dependencies = {json.dumps(forced)}"]
    body = _with_variables(source, env_of(cell.axes)) if env_of(cell.axes) else source
    comments = [line.replace("///", "/ / /") for line in export.comments()]
    return (
        "\n".join([*head, "# ///", "", *comments, "# Run it with: uv run FILE", body.rstrip()])
        + "\n"
    )


def _run(*words: str) -> str:
    return f"RUN {json.dumps(words)}"


def _embed(path: str, data: bytes) -> Iterator[str]:
    write = "import base64,os,sys; os.makedirs(os.path.dirname(sys.argv[1]), exist_ok=True); "
    write += "open(sys.argv[1], sys.argv[2]).write(base64.b64decode(sys.argv[3]))"
    for start in range(0, max(1, len(data)), 45_000):  # a Dockerfile's line holds 65,535 characters
        yield _run(
            "python",
            "-c",
            write,
            path,
            "ab" if start else "wb",
            base64.b64encode(data[start : start + 45_000]).decode(),
        )


def _python_for_image(export: Export) -> Iterator[str]:
    """Another image than Python's own gets the interpreter from conda-forge."""
    import rattler

    lock = export.resolution.lock
    subdir = next(file.subdir for file in lock.interpreter.files if file.name == "python")
    url = f"{rattler.Channel('conda-forge').base_url.rstrip('/')}/{subdir}/{_MICROMAMBA}"
    yield f"RUN {install_line(('ca-certificates', 'curl', 'bzip2'))}"
    create = f"/tmp/bin/micromamba create -y -q -p /opt/python -c conda-forge python={lock.interpreter.version} pip"
    yield f"RUN curl -fsSL {url} | tar -xj -C /tmp bin/micromamba && {create}"
    yield "ENV PATH=/opt/python/bin:$PATH"


def dockerfile(export: Export) -> str:
    cell, case, lock = export.cell, export.cell.case, export.resolution.lock
    if lock.target.platform != "linux":
        raise BadInput(
            f"a Dockerfile holds Linux, and this cell is for {lock.target.platform}. Use --format script."
        )
    if local := [
        file.name for file in lock.files if file.source and not file.source.startswith("git+http")
    ]:
        raise BadInput(
            f"{local[0]} comes from this machine, which a Dockerfile cannot reach. Use a version or git+https."
        )
    if sum(map(len, case.contents.values())) > MOST_EMBEDDED:
        raise BadInput(
            f"{case.name} has over 1 MB of files, too much for a Dockerfile. List data under 'files'."
        )
    image = cell.axes.get("image")
    lines = [
        *(f"# -{line[1:]}" for line in export.comments()),
        "# docker build -t repro - < FILE && docker run --rm repro",
    ]
    lines += [f"ARG BASE={image or f'python:{lock.interpreter.minor}-slim'}", "FROM $BASE"]
    lines += _python_for_image(export) if image else ()
    needs_git = export.commit or any(file.source for file in lock.files)
    if system := (*case.system_packages, *["git"] * bool(needs_git)):
        lines.append(f"RUN {install_line(system)}")
    lines += [f"#   {export.requirement(file)}" for file in lock.files]
    lines += _embed("/tmp/requirements.txt", "\n".join(export.hashed()).encode())
    lines += [
        _run("python", "-m", "pip", "install", "--no-deps", "-r", "/tmp/requirements.txt"),
        "WORKDIR /work",
    ]
    if export.commit:
        url = redact(parse_git(cell.axes["checkout"]).text)
        lines += [
            _run("git", "clone", "--recursive", "--", url, "."),
            _run("git", "checkout", export.commit),
        ]
    for name, data in case.contents.items():
        lines += () if name == CASE_FILE else _embed(f"/work/{name}", data)
        lines += [_run("chmod", "+x", f"/work/{name}")] if name in case.executables else []
    for file in case.files:
        path = f"/root/{file.path[2:]}" if file.path.startswith("~/") else f"/work/{file.path}"
        fetch = "import hashlib,os,sys,urllib.request as r; _, url, path, sha = sys.argv; data = r.urlopen(url).read(); "
        fetch += "assert hashlib.sha256(data).hexdigest() == sha; os.makedirs(os.path.dirname(path), exist_ok=True); "
        lines.append(
            _run(
                "python",
                "-c",
                fetch + "open(path, 'wb').write(data)",
                redact(file.url),
                path,
                file.sha256,
            )
        )
    variables = [f"{name}={value}" for name, value in env_of(cell.axes).items()]
    command = ["env", *variables, *(case.command or ("python", cell.script))]
    # A first process ignores most signals, so a shell stays in front of the script.
    lines.append(f"CMD {json.dumps(['sh', '-c', shlex.join(command) + '; exit $?'])}")
    return "\n".join(lines) + "\n"


FORMATS = {"script": script, "requirements": requirements, "dockerfile": dockerfile}
