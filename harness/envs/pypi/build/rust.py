"""What a Rust project needs in a sandbox that has neither the user's home nor a network."""

from __future__ import annotations

import shutil
from pathlib import Path

from harness.errors import Unbuildable
from harness.model.text.display import one_line
from harness.system.files import write_tree
from harness.system.tools import run_tool

_MANIFESTS_BY_DEPTH = ("Cargo.toml", "*/Cargo.toml", "*/*/Cargo.toml")


def toolchain_for(project: Path) -> Path | None:
    """The folder of the user's default toolchain, if the project has Rust in it."""
    if not (_manifests(project) and shutil.which("rustc")):
        return None
    found = run_tool(["rustc", "--print", "sysroot"], cwd=Path.home())
    return Path(found.text.strip()) if found.ok else None


def vendor_crates(project: Path, work: Path, seen: Path) -> None:
    """Fetches its crates into `work`, which the build has as its home, and sees as `seen`.

    Cargo runs none of the project's code for this. It starts in `work`, so as not to read the
    project's own settings, which can name a program.
    """
    first, *others = _manifests(project)
    if (project / ".cargo").is_dir() and (project / "vendor").is_dir():
        return
    words = ["cargo", "vendor", "--respect-source-config", "--manifest-path", str(first)]
    words += [f"--sync={other}" for other in others]
    done = run_tool([*words, "crates"], cwd=work)
    if not done.ok:
        problem = f"the crates cannot be fetched: {one_line(done.last_error)}"
        raise Unbuildable(problem, transient=True, detail=done.errors)
    settings = done.text.replace('"crates"', f'"{seen / "crates"}"')
    write_tree(work, {".cargo/config.toml": settings.encode()})


def _manifests(project: Path) -> list[Path]:
    """The outermost ones."""
    return next(filter(None, (sorted(project.glob(level)) for level in _MANIFESTS_BY_DEPTH)), [])
