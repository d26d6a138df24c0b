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


@dataclass
class Done:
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
        (cell,) = self.cells
        return cell

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.cells]


class Project:
    def __init__(self, root, store, index_url):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("UV_", "PIP_", "GITHUB_", "GH_"))
        }
        self.env |= {"REPRO_CACHE": str(store), "UV_NO_CONFIG": "1", "PIP_CONFIG_FILE": os.devnull}
        self.env |= {"UV_DEFAULT_INDEX": index_url, "UV_HTTP_RETRIES": "1"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    @property
    def store(self):
        return Path(self.env["REPRO_CACHE"])

    def use_own_store(self):
        """For a test that damages or prunes it. Its cases name this interpreter, so that nothing is downloaded."""
        self.env["REPRO_CACHE"] = str(self.root.parent / "store")

    def use_real_index(self):
        self.env.pop("UV_DEFAULT_INDEX")
        self.env.pop("UV_NO_CONFIG")
        self.env.pop("PIP_CONFIG_FILE")
        self.env |= {
            name: value for name, value in os.environ.items() if name.startswith(("UV_", "PIP_"))
        }

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return path

    def case(self, script="", name="bug", **keys):
        self.write(f"cases/{name}/repro.py", script)
        self.write(
            f"cases/{name}/case.yaml",
            yaml.safe_dump({"title": "A bug", **keys}, sort_keys=False).encode(),
        )

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        return subprocess.Popen(
            [*COMMAND, *map(str, words)], cwd=self.root, env=self.env, **pipes | options
        )

    def finish(self, process, given=b""):
        try:
            out, err = process.communicate(given, timeout=400)
        finally:
            process.kill()
        done = Done(process.returncode, out.decode(), err.decode())
        assert 'harness/cli/main.py", line' not in done.err, done.err
        return done

    def __call__(self, *words, given=b""):
        return self.finish(self.start(*words), given)

    def run(self, *words):
        return self("run", "--json", *words)

    @property
    def last_run(self):
        return max((self.root / "reports" / "runs").iterdir())

    def log(self, cell):
        return (
            self.last_run / (cell["attempts"][0]["log"] if cell["attempts"] else cell["log"])
        ).read_text("utf-8", "replace")

    def repository(self, trees, name="repository"):
        """A git repository with one commit per tree. Gives its address and the commits."""
        folder, commits = self.root.parent / name, []
        folder.mkdir()

        git(folder, "init", "-q", "-b", "main")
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
    who = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    return subprocess.run(
        ["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def processes_with(word):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if word in " ".join(process.info["cmdline"] or ())
    ]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
