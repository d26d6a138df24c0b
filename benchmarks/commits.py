"""`repro bisect` over a generated history, against `git bisect run` with an install each step."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks.timing import REPRO, Figure, Project, medians

COMMITS = 1000
GUILTY = 618
MODULES = 40
FIRST_SECOND = 1_700_000_000
PYTHON = "3.11"
PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "shop"
version = "1.0"
"""
SCRIPT = "import shop\nshop.total([1, 2])\n"


def measure(project: Project, rounds: int) -> Figure:
    repository = import_history(project, _trees())
    source = f"git+{repository.as_uri()}"
    case = {
        "title": "bug",
        "symptom": {"exception": "KeyError"},
        "base": {"python": PYTHON, "packages": {"shop": f"{source}@main"}},
    }
    project.add_case("bug", case, {"repro.py": SCRIPT})
    guilty = project.output(["git", "-C", repository, "rev-parse", f"main~{COMMITS - GUILTY}"])
    guilty = guilty.strip()

    def ours() -> float:
        project.forget()
        seconds = project.seconds([REPRO, "bisect", "bug", f"shop={source}@main~{COMMITS}..main"])
        (stored,) = project.folder.glob("reports/searches/bug/*.json")
        assert f'"sha": "{guilty}"' in stored.read_text()
        return seconds

    def theirs() -> float:
        step = "uv pip install -q -p ../venv --reinstall . || exit 125"
        step += "; ../venv/bin/python ../cases/bug/repro.py"
        script = f"""
            cd shop && git clean -fdxq
            uv venv -q --clear -p {project.compiled_python(PYTHON)} ../venv
            git bisect start main main~{COMMITS}
            git bisect run sh -c '{step}'
            test "$(git rev-parse bisect/bad)" = {guilty}
            git bisect reset
        """
        return project.seconds(["sh", "-ec", script])

    contestants = {"ours": ours, "git bisect": theirs}
    medians(contestants, rounds=1)  # fills both caches of downloads
    took = medians(contestants, rounds)
    ratio = took["ours"] / took["git bisect"]
    return Figure(
        situation=f"`bisect` over {COMMITS:,} commits",
        measured=f"{took['ours']:.1f} s: {ratio:.2f}× the time of `git bisect run` with uv",
        target="1×",
        met=ratio <= 1,
    )


def _trees() -> Iterator[dict[str, bytes]]:
    """Each commit edits one module."""
    for number in range(COMMITS + 1):
        body = "raise KeyError" if number >= GUILTY else "return sum(prices)"
        yield {
            "pyproject.toml": PYPROJECT.encode(),
            "src/shop/__init__.py": f"def total(prices): {body}\n".encode(),
            f"src/shop/part{number % MODULES}.py": b"REVISION = %d\n" % number * 200,
        }


def import_history(project: Project, changes: Iterable[Mapping[str, bytes]]) -> Path:
    """Makes the repository `shop`, with a commit for each set of files."""
    stream = []
    for number, files in enumerate(changes):
        stream.append(b"commit refs/heads/main")
        stream.append(b"committer bench <bench@example.invalid> %d +0000" % (FIRST_SECOND + number))
        stream.append(_data(b"Change %d" % number))
        for path, content in files.items():
            stream += [f"M 644 inline {path}".encode(), _data(content)]
    project.run(["git", "init", "-q", "-b", "main", "shop"])
    git = ["git", "-C", str(project.folder / "shop")]
    subprocess.run([*git, "fast-import", "--quiet"], input=b"\n".join(stream), check=True)
    project.run([*git, "reset", "-q", "--hard"])
    return project.folder / "shop"


def _data(content: bytes) -> bytes:
    return b"data %d\n%s" % (len(content), content)
