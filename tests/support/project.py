"""A workspace in a temporary folder, driven through the real command."""

import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

REPOSITORY = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "harness"]

_INDEX_PREFIXES = ("UV_", "PIP_")
_GITHUB_PREFIXES = ("GITHUB_", "GH_")


@dataclass
class Done:
    """A finished command. The properties read what it printed with `--json`."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def cells(self):
        return self.json["cells"]

    @property
    def cell(self):
        """The only cell."""
        (cell,) = self.cells
        return cell

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.cells]

    def versions(self, package):
        """The installed version of a package in each cell, or None."""
        return [cell["installed"].get(package) for cell in self.cells]


class Project:
    """A workspace, and the variables that the harness gets there. Call it to run a command."""

    def __init__(self, root, store, index_url):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

        self.env = {}
        for name, value in os.environ.items():
            if not name.startswith(_INDEX_PREFIXES + _GITHUB_PREFIXES):
                self.env[name] = value
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env["REPRO_CACHE"] = str(store)
        self.env["PIP_CONFIG_FILE"] = os.devnull
        self.env["UV_NO_CONFIG"] = "1"
        self.env["UV_DEFAULT_INDEX"] = index_url
        self.env["UV_HTTP_RETRIES"] = "1"

    @property
    def store(self):
        return Path(self.env["REPRO_CACHE"])

    def use_own_store(self):
        """For a test that damages or prunes the store.

        Its cases should name `python: sys.executable`, so that no interpreter is downloaded.
        """
        self.env["REPRO_CACHE"] = str(self.root.parent / "store")

    def use_real_index(self):
        """Go back to this machine's own index settings."""
        del self.env["UV_DEFAULT_INDEX"]
        del self.env["UV_NO_CONFIG"]
        del self.env["PIP_CONFIG_FILE"]
        for name, value in os.environ.items():
            if name.startswith(_INDEX_PREFIXES):
                self.env[name] = value

    def put_on_path(self, name, script):
        """Make a shell script stand in for a program."""
        program = self.write(self.root.parent / "bin" / name, script)
        program.chmod(0o755)
        self.env["PATH"] = f"{program.parent}{os.pathsep}{self.env['PATH']}"

    def write(self, path, content):
        """Write bytes as they are, or text without its common indentation."""
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def case(self, script="", name="bug", **keys):
        """Write a case, with `keys` in its case.yaml."""
        document = yaml.safe_dump({"title": "A bug", **keys}, sort_keys=False)
        self.write(f"cases/{name}/repro.py", script)
        self.write(f"cases/{name}/case.yaml", document.encode())

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        command = [*COMMAND, *map(str, words)]
        return subprocess.Popen(command, cwd=self.root, env=self.env, **pipes | options)

    def finish(self, process, given=b""):
        try:
            out, err = process.communicate(given, timeout=400)
        finally:
            process.kill()
        done = Done(process.returncode, out.decode(), err.decode())
        # A traceback of the harness itself. Those of the scripts that it runs are welcome.
        assert 'harness/cli/main.py", line' not in done.err, done.err
        return done

    def __call__(self, *words, given=b""):
        return self.finish(self.start(*words), given)

    def run(self, *words):
        return self("run", "--json", *words)

    def call(self, *command, env=None, timeout=500):
        """Run any program in the workspace, with `env` added to its variables."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root,
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    @property
    def last_run(self):
        return max((self.root / "reports" / "runs").iterdir())

    def log(self, cell):
        """The output of a cell's first attempt in the last run, or else of its build."""
        owner = cell["attempts"][0] if cell["attempts"] else cell
        return (self.last_run / owner["log"]).read_text("utf-8", "replace")

    def repository(self, trees, name="repository"):
        """A git repository with one commit per tree. Gives its address and the commits."""
        folder = self.root.parent / name
        folder.mkdir()
        git(folder, "init", "-q", "-b", "main")

        commits = []
        for tree in trees:
            for path, content in tree.items():
                self.write(folder / path, content)
            commits.append(self.commit(folder))
        return f"git+{folder.as_uri()}", commits

    def commit(self, folder):
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Change")
        return git(folder, "rev-parse", "HEAD").strip()


def git(folder, *words):
    author = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    command = ["git", *author, *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def processes_with(word):
    """The processes whose command line holds `word`."""
    found = []
    for process in psutil.process_iter(["cmdline"]):
        command_line = " ".join(process.info["cmdline"] or ())
        if word in command_line:
            found.append(process)
    return found


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
