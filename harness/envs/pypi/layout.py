"""An environment for an interpreter that cannot run here, laid out by hand."""

from __future__ import annotations

import os

from harness.envs.environment import Environment
from harness.model.pythons import number_of
from harness.system.files import read_inside
from harness.system.trees import link_or_copy, remove_tree


def lay_out_foreign(env: Environment) -> None:
    """Makes what `venv` would."""
    env.site.mkdir(parents=True)
    env.scripts.mkdir()
    if not env.is_windows:
        return
    home = env.python.home
    # Windows looks for a module's DLLs beside the program, so the standard library's go there too.
    files = [home / "python.exe", *home.glob("Library/bin/*.dll"), *home.glob("*.dll")]
    by_name = {path.name: path for path in files}
    for name, path in by_name.items():
        link_or_copy(path, env.scripts / name)
    settings = (
        f"home = {env.spell(home)}\n"
        "include-system-site-packages = false\n"
        f"version = {number_of(env.lock.interpreter.version)}\n"
    )
    (env.path / "pyvenv.cfg").write_text(settings, "utf-8")


def move_scripts(env: Environment) -> None:
    """An install with `--target` leaves a package's programs among its modules."""
    for folder in (env.site / "bin", env.site / "Scripts"):
        is_package = (folder / "__init__.py").exists()
        if folder.is_dir() and not is_package:
            env.scripts.mkdir(exist_ok=True)
            for script in folder.iterdir():
                script.replace(env.scripts / script.name)
            remove_tree(folder)


def adopt_scripts(env: Environment) -> None:
    """Makes the programs that the host's Python installed start the environment's own."""
    installer = os.fsencode(env.host_python.program)
    for script in env.scripts.glob("*"):
        if script.is_symlink() or read_inside(env.scripts, script.name, 2) != b"#!":
            continue
        text = script.read_bytes()
        if installer in text:
            script.write_bytes(text.replace(installer, os.fsencode(env.program), 1))
