"""Generated headers and requirements files give the environment that uv gives."""

import json
import random
import re
import subprocess
import sys

import pytest
import uv
from packaging.markers import Marker

from support.index import source_tree
from support.project import git

NAMES = ("app", "dep", "more")
VERSIONS = ("1.0", "1.1", "2.0")
SPECIFIERS = ("", "", ">=1.1", "<2", "!=1.1", "==1.1", "~=1.0")
MARKERS = ("", "", "", "; python_version < '3'", "; os_name != 'java'")
MOMENTS = ("2020-02-01T00:00:00Z", "2020-02-01T23:59:59Z", "2020-03-01T01:00:00+01:00", "7 days")


@pytest.fixture
def published(index):
    for month, version in enumerate(VERSIONS, start=1):
        day = f"2020-0{month}-01"
        index.add("app", version, requires=["dep", "more; extra == 'more'"], day=day)
        index.add("dep", version, day=day)
        index.add("more", version, day=day)


def lines(dice, count, *, extras=()):
    names = dice.choices([*NAMES, *extras], k=count)
    return [name + dice.choice(SPECIFIERS) + dice.choice(MARKERS) for name in names]


def by_uv(repro, *words):
    """The versions that uv resolves, or None."""
    command = [uv.find_uv_bin(), *words, "-q", "-p", sys.executable, "--no-cache"]
    done = subprocess.run(command, cwd=repro.root, env=repro.env, capture_output=True, text=True)
    if done.returncode:
        assert "No solution" in done.stderr, done.stderr
        return None
    pins = re.findall(r"^(\w+)==([\d.]+)(?: ; (.*?))?[ \\]*$", done.stdout, re.MULTILINE)
    return {
        name: version for name, version, marker in pins if not marker or Marker(marker).evaluate()
    }


def by_us(repro, *words):
    cell = repro.run(*words, f"python={sys.executable}").cell
    return cell["installed"] if cell["verdict"] == "pass" and not cell["forced"] else None


@pytest.mark.fast
@pytest.mark.parametrize("seed", range(8))
def test_a_header(repro, published, seed):
    dice = random.Random(seed)
    header = [
        f"dependencies = {json.dumps(['app', *lines(dice, 2, extras=['app[more]'])])}",
        "[tool.uv]",
        f"constraint-dependencies = {json.dumps(lines(dice, seed % 3))}",
        f'exclude-newer = "{MOMENTS[seed // 2]}"' if seed % 2 else "",
    ]
    repro.write("bug.py", "# /// script\n" + "".join(f"# {one}\n" for one in header) + "# ///\n")
    ours, theirs = by_us(repro, "bug.py"), by_uv(repro, "export", "--script", "bug.py")
    if theirs is None and ours and seed % 2:  # the day gives way to a pin, or to a later one
        cell = repro.run("bug.py", f"python={sys.executable}").cell
        is_pinned = any(f"{name}=={version}" in "".join(header) for name, version in ours.items())
        assert is_pinned or "is the first day that works" in "".join(cell["notes"])
    else:
        assert ours == theirs


@pytest.mark.fast
@pytest.mark.parametrize("seed", range(6))
def test_a_requirements_file(repro, published, seed):
    dice = random.Random(seed)
    repro.case(base={"as_of": "today", "requirements": "in.txt"})
    repro.write(
        "cases/bug/in.txt", "\n".join(["-c limits.txt", *lines(dice, 4, extras=["app[more]"])])
    )
    repro.write("cases/bug/limits.txt", "\n".join(lines(dice, 2)))
    assert by_us(repro, "bug") == by_uv(repro, "pip", "compile", "cases/bug/in.txt")


def header_of(*rows):
    return "# /// script\n" + "".join(f"# {row}\n" for row in rows) + "# ///\n"


@pytest.mark.fast
@pytest.mark.parametrize(
    ("row", "named"),
    [
        ('tool.uv.override-dependencies = ["dep"]', "tool.uv.override-dependencies"),
        ('tool.uv.sources.app = {index = "own"}', "tool.uv.sources.app"),
        ('tool.uv.exclude-newer = "2020-02-01T12:30:00Z"', "exclude-newer"),
        ('requires-python = "<3"', "requires-python"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(repro, row, named):
    repro.write("bug.py", header_of('dependencies = ["app"]', row))
    done = repro("plan", "bug.py")
    assert (done.code, named in done.err) == (2, True)


@pytest.mark.fast
@pytest.mark.parametrize(("allowed", "python"), [(">=3.20", "3.20"), (">=3.11,<3.11.5", "3.11.4")])
def test_requires_python(repro, allowed, python):
    repro.write("bug.py", header_of(f'requires-python = "{allowed}"'))
    assert repro("plan", "bug.py", "--json").cell["axes"]["python"] == python


def test_a_source_in_a_subfolder_of_a_repository_with_a_submodule(repro):
    _, _ = repro.repository([{"data.txt": "from the submodule"}], name="library")
    check = "assert open('../tests/lib/data.txt').read() == 'from the submodule'"
    tree = {
        f"pkg/{name}": one for name, one in source_tree("app", "3.0", during_build=check).items()
    }
    address, _ = repro.repository([tree])
    folder = repro.root.parent / "repository"
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "../library", "tests/lib")
    repro.commit(folder)

    source = f'tool.uv.sources.app = {{git = "{address[4:]}", subdirectory = "pkg"}}'
    repro.write("bug.py", header_of('dependencies = ["app"]', source))
    assert repro.run("bug.py").versions("app") == ["3.0"]


@pytest.mark.fast
def test_a_lock_for_another_system_is_not_installed(repro):
    lock = 'lock-version = "1.0"\ncreated-by = "x"\npackages = []\n'
    lock += """environments = ["os_name == 'java'"]"""
    repro.write("cases/bug/pylock.toml", lock)
    repro.case(base={"python": sys.executable, "requirements": "pylock.toml"})
    assert "is only for os_name" in repro.run("bug").cell["reason"]
