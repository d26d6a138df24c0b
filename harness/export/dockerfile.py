"""A cell as a Dockerfile that holds the case's files, so that it builds with no context."""

from __future__ import annotations

import base64
import json
import re
import shlex
from collections.abc import Iterator

from harness.engine.execute.capabilities import cuda_of
from harness.errors import BadInput
from harness.export.shared import Export
from harness.model.case.definition import CASE_FILE, Download
from harness.model.case.package_spec import parse_git
from harness.model.case.pythons import is_free_threaded, is_python_program
from harness.model.case.regional import Locale, locales_of, time_zone_of
from harness.model.results.lock import Interpreter
from harness.model.text.redaction import redact
from harness.system.packages import install_line
from harness.workspace.cases.folder import is_behind_link
from harness.workspace.cases.scripts import command_of, files_to_run, main_script

MOST_EMBEDDED = 2**20  # bytes, in all of a case's files

# A Dockerfile's line holds 65,535 characters, and base64 makes four of every three bytes.
_CHUNK_BYTES = 45_000
_MICROMAMBA = "micromamba-1.5.8-0.tar.bz2"
_WORK = "/work"
_HOME = "/home/repro"
_USER_ID = 1000
_REQUIREMENTS = "/tmp/requirements.txt"
_BUILD_TOOLS = "/tmp/build-tools.txt"
# Python's own images may come with these, and a cell has them only if its lock does.
_PREINSTALLED = ("setuptools", "wheel")

# Programs for `python -c`, since Python is the one tool that every image here has.
# Arguments: PATH MODE BASE64
_WRITE_CHUNK = (
    "import base64,os,sys; "
    "os.makedirs(os.path.dirname(sys.argv[1]), exist_ok=True); "
    "open(sys.argv[1], sys.argv[2]).write(base64.b64decode(sys.argv[3]))"
)
# Arguments: NAME
_CHECK_LOCALE = "import locale,sys; locale.setlocale(locale.LC_ALL, sys.argv[1])"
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
        *_locales(export),
        *_python_packages(export),
        f"WORKDIR {_WORK}",
        *_checkout(export),
        *_case_files(export),
        *_layout(export),
        *_user(),
        _command(export),
    ]
    return "\n".join(lines) + "\n"


def _check_exportable(export: Export) -> None:
    export.check_without_conda()
    if is_free_threaded(export.python):
        raise BadInput("Python's images have no free-threaded build. Use --format script.")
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
    if export.cell.axes.get("checkout", "").startswith("git+."):
        raise BadInput("a Dockerfile cannot reach this repository. Name it as git+https.")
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
    yield f"# docker build -t repro - < FILE && docker run {' '.join(_run_options(export))} repro"


def _run_options(export: Export) -> Iterator[str]:
    """The parts of a cell that an image cannot hold."""
    yield "--rm"
    if not (export.case.network or export.case.downloads):
        yield "--network=none"
    if cap := export.case.memory:
        yield f"--memory={cap} --memory-swap={cap}"
    if cuda_of(export.cell):
        yield "--gpus=all"


def _base_image(export: Export) -> Iterator[str]:
    interpreter = export.lock.interpreter
    own_image = export.cell.axes.get("image")
    image = own_image or f"python:{export.python}-slim"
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
    if _locales_to_compile(export):
        packages.append("locales")
    if time_zone_of(export.cell.axes):
        packages.append("tzdata")
    if packages:
        yield f"RUN {install_line(tuple(packages))}"


def _locales_to_compile(export: Export) -> list[Locale]:
    locales = dict.fromkeys(locales_of(export.cell.axes).values())
    return [locale for locale in locales if not locale.is_built_in]


def _locales(export: Export) -> Iterator[str]:
    """A name that `Locale` can parse has no character that means anything to a shell."""
    for locale in _locales_to_compile(export):
        if locale.language is None:
            raise BadInput(f"there is no locale {locale.name}. Write one such as zh_CN.GBK.")
        source = locale.language + locale.modifier
        # localedef also fails for a mere warning, so the check is the step that counts.
        yield f"RUN localedef -c -i {source} -f {_charmap(locale)} {locale.name} || true"
        yield _run("python", "-c", _CHECK_LOCALE, locale.name)


def _charmap(locale: Locale) -> str:
    """A shell word for glibc's name of the character set."""
    if locale.charset is None:
        usual = f"sed -n 's/^{locale.name} //p' /usr/share/i18n/SUPPORTED"  # de_DE ISO-8859-1
        return f'"$({usual})"'
    name = locale.charset.upper()
    name = re.sub(r"^ISO-?8859-?", "ISO-8859-", name)
    return re.sub(r"^(UTF|EUC)-?", r"\1-", name)


def _python_packages(export: Export) -> Iterator[str]:
    # The embedded file is base64, so the pins are listed for the reader as well.
    for file in export.lock.files:
        yield f"#   {export.requirement(file)}"
    yield from _builds(export)
    requirements = "\n".join(export.requirement_lines())
    yield from _embed(_REQUIREMENTS, requirements.encode())
    yield _run("python", "-m", "pip", "install", "--no-deps", "-r", _REQUIREMENTS)
    if unwanted := [name for name in _PREINSTALLED if name not in export.lock.versions]:
        yield _run("python", "-m", "pip", "uninstall", "--yes", *unwanted)


def _builds(export: Export) -> Iterator[str]:
    """Each source is built first, with its own tools. pip 25.3 changed the variable for them."""
    for file in export.lock.files:
        if pins := export.build_constraints(file):
            yield from _embed(_BUILD_TOOLS, "\n".join(pins).encode())
            variables = [f"PIP_CONSTRAINT={_BUILD_TOOLS}", f"PIP_BUILD_CONSTRAINT={_BUILD_TOOLS}"]
            install = ["python", "-m", "pip", "install", "--no-deps", "--no-binary", file.name]
            yield _run("env", *variables, *install, export.requirement(file))


def _checkout(export: Export) -> Iterator[str]:
    if not export.commit:
        return
    repository = parse_git(export.cell.axes["checkout"])
    yield _run("git", "clone", "--", redact(repository.text), ".")
    yield _run("git", "checkout", export.commit)
    yield _run("git", "submodule", "update", "--init", "--recursive")


def _case_files(export: Export) -> Iterator[str]:
    case = export.case
    for name, content in files_to_run(export.cell).items():
        if name == CASE_FILE or is_behind_link(name, case.layout.links):
            continue
        path = f"{_WORK}/{name}"
        yield from _embed(path, content)
        if name in case.executables:
            yield _run("chmod", "+x", path)
    for download in case.files:
        url = redact(download.url)
        yield _run("python", "-c", _DOWNLOAD, url, _destination(download), download.sha256)


def _destination(download: Download) -> str:
    if download.path.startswith("~/"):
        return f"{_HOME}/{download.path.removeprefix('~/')}"
    return f"{_WORK}/{download.path}"


def _layout(export: Export) -> Iterator[str]:
    layout = export.case.layout
    for name in layout.empty_folders:
        yield _run("mkdir", "-p", f"{_WORK}/{name}")
    for name, target in layout.links.items():
        link = f"{_WORK}/{name}"
        yield _run("mkdir", "-p", link.rpartition("/")[0])
        yield _run("ln", "-sfn", "--", target, link)
    for name, mode in layout.modes.items():
        if name != CASE_FILE:
            yield _run("chmod", f"{mode:o}", f"{_WORK}/{name}")


def _user() -> Iterator[str]:
    """An ordinary user, since root may write to a file whatever its mode."""
    yield f"RUN echo repro:x:{_USER_ID}:{_USER_ID}::{_HOME}:/bin/sh >> /etc/passwd"
    yield f"RUN mkdir -p {_HOME} && chown -R {_USER_ID}:{_USER_ID} {_HOME} {_WORK}"
    yield f"ENV HOME={_HOME} USER=repro LOGNAME=repro LANG=C.UTF-8 PYTHONUNBUFFERED=1"
    yield f"USER {_USER_ID}:{_USER_ID}"


def _program_and_arguments(export: Export) -> list[str]:
    if export.cell.only_installs:
        return ["echo", "The install succeeded."]
    program, *arguments = command_of(export.cell)
    if is_python_program(program):
        return ["python", *arguments]
    if program.endswith(".py") and (export.commit or main_script(export.cell)):
        return ["python", program, *arguments]
    return [program, *arguments]


def _command(export: Export) -> str:
    words = ["env"]
    for name, value in export.variables.items():
        words.append(f"{name}={value}")
    words += _program_and_arguments(export)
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
