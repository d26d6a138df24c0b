"""Each guard is shown both ways: it stops a script that gets through with --no-sandbox."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.needs import RUNNERS, axes_of, need_program, need_sandbox
from support.project import COMMAND, REPOSITORY

GUARDS = """
import json, os, socket, sys
import lib

def succeeds(action):
    try:
        action()
    except (OSError, KeyError, AttributeError):
        return False
    return True

def unix():
    socket.socket(socket.AF_UNIX).connect(os.environ["SOCKET"])

def loopback():
    server = socket.socket()
    server.bind(("127.0.0.1", 0))
    server.listen()
    socket.create_connection(server.getsockname())

def network():
    socket.create_connection(("127.0.0.1", int(os.environ["PORT"])), 5)

drive = "Z:" if os.name == "nt" else ""  # where Wine shows the host's files
outside = drive + os.environ["OUTSIDE"]
checks = {
    "reach the host's network": network,
    "read the user's files": lambda: open(outside + "/secret").read(),
    "write to the disk": lambda: open(outside + "/note", "r+"),
    "write to the environment": lambda: open(lib.__file__, "r+"),
    "write to the interpreter": lambda: open(os.__file__, "r+"),
    "see other attempts": lambda: os.listdir(os.path.join(sys.prefix, "..", "..", "sessions")),
    "see shared memory": lambda: open(drive + os.environ["SHARED"]),
    "use a socket": unix,
    "see a token": lambda: os.environ["A_TOKEN"],
    "use loopback": loopback,
    "write at home": lambda: open(os.path.expanduser("~/note"), "w"),
    "write here": lambda: open("note", "w"),
}
print(json.dumps(sorted(name for name, action in checks.items() if succeeds(action))))
"""

ALWAYS = ["use loopback", "write at home", "write here"]


@pytest.fixture
def guarded(repro, index):
    """A function that runs `GUARDS` against things set up here, and gives what got through."""
    need_sandbox()
    index.add("lib", "1.0")
    repro.env["A_TOKEN"] = "hunter2"
    with (
        tempfile.TemporaryDirectory() as outside,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as shared,
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX) as agent,
    ):
        for name in ("secret", "note"):
            Path(outside, name).write_text("private")
        agent.bind(f"{outside}/agent")
        agent.listen()
        env = {
            "OUTSIDE": outside,
            "PORT": server.getsockname()[1],
            "SOCKET": f"{outside}/agent",
            "SHARED": shared.name,
        }

        def allowed(runner, *flags, **keys):
            base = {**axes_of(runner), "packages": {"lib": "1.0"}, "env": env}
            repro.case(GUARDS, base=base, **keys)
            cell = repro.run(*flags).cell
            assert cell["verdict"] == "pass", repro.log(cell)
            assert cell["sandboxed"] == (not flags)
            return json.loads(repro.log(cell))

        yield allowed


def as_nobody(needed, work):
    """The words that run a command as nobody, with the `needed` folders within its reach.

    One may lie under a folder that is closed to others, such as root's home. A private mount
    namespace covers the closed folder with an empty one, and puts back only what is needed.
    """
    closed = set()
    for path in needed:
        for parent in path.parents:
            if not parent.stat().st_mode & stat.S_IXOTH:
                closed.add(parent)
    hidden = [path for path in needed if closed & set(path.parents)]

    steps = []
    for number, path in enumerate(hidden):
        steps.append(f"mkdir {work}/m{number} && mount --bind '{path}' {work}/m{number}")
    for folder in closed:
        steps.append(f"mount -t tmpfs -o mode=755 none '{folder}'")
    for number, path in enumerate(hidden):
        steps.append(f"mkdir -p '{path}' && mount --move {work}/m{number} '{path}'")
    steps.append('exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"')
    return ["unshare", "--mount", "sh", "-c", " && ".join(steps), "sh"]


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_sandbox_stops_everything_else(guarded, runner):
    assert guarded(runner) == ALWAYS


def test_without_the_sandbox_each_guard_is_open(guarded):
    # All but the token: the variables are clean with or without a sandbox.
    assert len(guarded("local", "--no-sandbox")) == 11


def test_network_true_opens_the_network_alone(guarded):
    assert guarded("local", network=True) == ["reach the host's network", *ALWAYS]


def test_a_cases_variables_do_not_reach_the_sandbox_program(repro, tmp_path):
    need_sandbox()
    repro.case(base={"env": {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}})
    assert repro.run().cell["attempts"]
    assert not list(tmp_path.glob("loader*"))


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_a_source_build_is_sandboxed_too(repro, index, tmp_path, flags):
    need_sandbox()
    note = tmp_path / "note"
    write_note = f"try: open({str(note)!r}, 'w')\nexcept OSError: pass"
    index.add_source("old", "1.0", during_build=write_note)
    repro.case("import old", base={"packages": {"old": "1.0"}})
    assert repro.run(*flags).verdicts == ["pass"]
    assert note.exists() == bool(flags)


def test_where_no_sandbox_can_start(repro):
    repro.put_on_path("bwrap", "#!/bin/sh\necho 'no namespaces' >&2; exit 1\n")
    repro.case(name="own", matrix=[{"env": {"N": ["1", "2"]}}])
    repro.case(name="strange", trusted=False)
    done = repro.run()
    assert done.verdicts == ["pass", "pass", "skipped"]
    assert [cell["sandboxed"] for cell in done.cells] == [False, False, None]
    assert done.err.count("no sandbox") == 1
    assert "--no-sandbox" in done.cells[2]["reason"]
    assert repro.run("strange", "--no-sandbox").verdicts == ["pass"]


def test_a_script_that_forks_without_end(repro):
    need_sandbox()
    repro.case("import os, time\nwhile True:\n    if not os.fork(): time.sleep(600)")
    cell = repro.run().cell
    assert cell["verdict"] == "error"
    assert "1000 processes" in cell["reason"]


def test_an_ordinary_user_gets_the_same_sandbox(repro, index):
    """Run by root, this test changes to the user nobody."""
    need_sandbox()
    index.add("lib", "1.0")
    case_file = "title: t\nbase: {packages: {lib: 1.0}}\nsymptom: {exception: OSError}"
    script = "import lib, os\nassert os.getuid()\nopen(lib.__file__, 'a')"
    # Only their owner can enter pytest's own temporary folders.
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder)
        (case / "case.yaml").write_text(case_file)
        (case / "repro.py").write_text(script)
        work = case.with_name(case.name + "-work")
        work.mkdir(0o777)

        command = [*COMMAND, "run", folder, "--json"]
        if os.getuid() == 0:
            need_program("setpriv")
            need_program("unshare")
            case.chmod(0o755)
            work.chmod(0o777)
            needed = [REPOSITORY, Path(sys.prefix), Path(sys.base_prefix)]
            command = as_nobody(needed, work) + command

        env = repro.env | {"REPRO_CACHE": str(work / "store"), "HOME": str(work)}
        try:
            done = subprocess.run(command, cwd=work, env=env, capture_output=True, timeout=400)
        finally:
            shutil.rmtree(work)
    assert done.stdout, done.stderr
    (cell,) = json.loads(done.stdout)["cells"]
    assert cell["verdict"] == "error"
    assert "Read-only file system" in cell["reason"]
    assert cell["sandboxed"] is True


def test_a_script_that_nests_folders_without_end_leaves_none(repro):
    repro.use_own_store()
    repro.case(
        "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')",
        base={"python": sys.executable},
    )
    done = repro.run()
    assert done.verdicts == ["pass"]
    assert "Traceback" not in done.err
    assert not list(repro.store.glob("sessions/*"))
