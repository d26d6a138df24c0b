"""An environment for an interpreter that cannot run here, laid out by hand."""

from __future__ import annotations

from harness.envs.environment import Environment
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
        f"version = {env.lock.interpreter.version}\n"
    )
    (env.path / "pyvenv.cfg").write_text(settings, "utf-8")


def move_scripts(env: Environment) -> None:
    """An install with `--target` leaves a package's programs among its modules."""
    for folder in (env.site / "bin", env.site / "Scripts"):
        is_package = (folder / "__init__.py").exists()
        if folder.is_dir() and not is_package:
            for script in folder.iterdir():
                script.replace(env.scripts / script.name)
            remove_tree(folder)
