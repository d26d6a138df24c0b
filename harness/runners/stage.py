"""The fresh folder of one attempt."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from harness.envs.environment import Environment
from harness.errors import Unbuildable
from harness.model.case.definition import Case, Cell, Download
from harness.model.case.hosts import Host
from harness.model.case.package_spec import parse_git
from harness.model.case.regional import locales_of, time_zone_of, unix_twin
from harness.model.results.lock import digest
from harness.model.results.run import Gpu
from harness.model.text.display import one_line
from harness.model.text.sizes import describe_size
from harness.runners import regional
from harness.runners.base import Job, Say, Supplement
from harness.runners.gpus import toolkit_folders
from harness.store.core import Store
from harness.store.downloads import Downloads
from harness.store.recordings import Recordings
from harness.store.repositories import Repositories, address_of
from harness.system import bubblewrap, machine
from harness.system.files import INSIDE_FOLDER, make_room, read_inside, write_tree
from harness.system.once import Once
from harness.system.tools import run_tool
from harness.system.trees import remove_tree
from harness.workspace.cases.folder import write_folder
from harness.workspace.cases.scripts import command_of, files_to_run

# The probe has a folder of its own, since that folder is put on the script's PYTHONPATH.
_INSIDE_FILES = (
    "*warden.py",
    "regional_check.py",
    "activation.py",
    "gdb_*.py",
    "probe/**/*.py",
)
_COMPILE_INSIDE = (
    "import compileall, py_compile; "
    "py_compile.compile('warden.py', 'warden.pyc'); "
    "compileall.compile_dir('probe', quiet=1)"
)


def _place_of(download: Download) -> str:
    if download.path.startswith("~/"):
        return "home/" + download.path.removeprefix("~/")
    return "work/" + download.path


def _say_progress(say: Say, download: Download, done: int, size: int) -> None:
    text = f"fetching {download.path}: {describe_size(done)}"
    if size:
        text += f" of {describe_size(size)}"
    say(text)


def _own_command(cell: Cell, work: Path) -> tuple[str, ...]:
    if not cell.case.command and not (work / cell.script).is_file():
        problem = "is neither in the case's folder nor in the checkout"
        raise Unbuildable(f"the script {cell.script} {problem}")
    return command_of(cell)


class Stage:
    """Sets up the folder that an attempt runs in."""

    def __init__(
        self,
        store: Store,
        downloads: Downloads,
        repositories: Repositories,
        recordings: Recordings,
        allowed: Sequence[Host],
    ) -> None:
        """Every script may download from the `allowed` hosts, beside those of its case."""
        self.recordings = recordings
        self._allowed = allowed
        self._store = store
        self._downloads = downloads
        self.repositories = repositories
        self._insides: Once[Path] = Once()
        self._etc: Once[Path] = Once()

    def commit(self, cell: Cell) -> str | None:
        """What the cell's `checkout` stands for now."""
        if "checkout" not in cell.axes:
            return None
        spec = parse_git(cell.axes["checkout"])
        return self.repositories.commit(address_of(spec, cell.case.folder), spec.revision)

    def fetch_files(self, cell: Cell, say: Say) -> dict[str, Path]:
        """The case's `files` in the store, by their place in an attempt's folder."""
        found = {}
        for download in cell.case.files:
            progress = partial(_say_progress, say, download)
            found[_place_of(download)] = self._downloads.fetch(download, progress)
        return found

    @contextmanager
    def job(
        self,
        cell: Cell,
        env: Environment,
        commit: str | None,
        gpu: Gpu | None,
        shell: Sequence[str] = (),
    ) -> Iterator[Job]:
        """A job whose folder is ready for the block, and removed after it.

        `shell` is a command to run on the user's terminal, in place of the cell's own.
        """
        files = self.fetch_files(cell, say=lambda _: None)
        with self._store.scratch() as folder:
            made_ns = folder.stat().st_mtime_ns
            self._fill(folder, cell, commit, files)
            yield Job(
                cell=cell,
                env=env,
                folder=folder,
                inside=self._inside(env),
                etc=self._etc.get("etc", self._copy_settings),
                supplement=self._supplement(cell, env, gpu),
                command=tuple(shell) or _own_command(cell, folder / "work"),
                files=files,
                made_ns=made_ns,
                gpu=gpu,
                terminal=bool(shell),
            )

    def hosts_of(self, case: Case) -> list[Host]:
        return [] if case.network else sorted({*self._allowed, *case.downloads}, key=str)

    def serving(self, job: Job, *, is_isolated: bool) -> AbstractContextManager[Job]:
        """The job with a proxy for its downloads, if it may have any."""
        case = job.cell.case
        if not (self.hosts_of(case) or case.recorded):
            return nullcontext(job)
        from harness.runners.downloads.serving import serving  # its libraries are slow to load
        from harness.runners.downloads.traffic import Traffic

        traffic = Traffic(self.recordings, self.hosts_of(case), case.recorded)
        return serving(job, traffic, is_isolated=is_isolated)

    def _fill(
        self, folder: Path, cell: Cell, commit: str | None, files: Mapping[str, Path]
    ) -> None:
        for name in ("work", "home", "tmp", "shm", "probe"):
            (folder / name).mkdir()
        if commit:
            url = address_of(parse_git(cell.axes["checkout"]), cell.case.folder)
            tree = self.repositories.tree(url, commit)
            shutil.copytree(tree, folder / "work", symlinks=True, dirs_exist_ok=True)
        write_folder(folder / "work", files_to_run(cell), cell.case.executables, cell.case.layout)
        for place in files:  # an empty file for each to be mounted on
            make_room(folder, folder / place)
            (folder / place).touch()

    def _copy_settings(self) -> Path:
        folder = self._store.session / "etc"
        if machine.PLATFORM == "linux":
            remove_tree(folder)  # what a full disk left of an earlier try
            bubblewrap.copy_settings(folder)
        return folder

    def _supplement(self, cell: Cell, env: Environment, gpu: Gpu | None) -> Supplement:
        locales = list(locales_of(cell.axes).values())
        if env.is_windows:
            locales = list(filter(None, [unix_twin(cell.axes)]))
        search_paths = {"LOCPATH": regional.locale_folders(self._store, locales)}
        needs_zones = "image" in cell.axes and time_zone_of(cell.axes)
        if needs_zones and (zones := regional.zone_folder()):
            search_paths["TZDIR"] = (zones,)
        if gpu and "image" not in cell.axes:  # an image brings its own libraries
            search_paths["LD_LIBRARY_PATH"] = toolkit_folders()
        return Supplement({name: paths for name, paths in search_paths.items() if paths})

    def _inside(self, env: Environment) -> Path:
        """The warden and the probe, with their bytecode for this Python."""
        return self._insides.get(env.lock.interpreter.minor, lambda: self._store_inside(env))

    def _store_inside(self, env: Environment) -> Path:
        sources = {}
        for pattern in _INSIDE_FILES:
            for path in INSIDE_FOLDER.glob(pattern):
                sources[path.relative_to(INSIDE_FOLDER).as_posix()] = path.read_bytes()

        def build(folder: Path) -> None:
            write_tree(folder, sources)
            command = [str(env.host_python.program), "-I", "-S", "-B", "-c", _COMPILE_INSIDE]
            done = run_tool(command, cwd=folder)
            if not done.ok:
                reason = f"the interpreter does not run: {one_line(done.errors)}"
                raise Unbuildable(reason, transient=True)

        def is_intact(folder: Path) -> bool:
            unchanged = all(read_inside(folder, place) == data for place, data in sources.items())
            return unchanged and (folder / "warden.pyc").exists()

        key = digest(sources, env.lock.interpreter.minor)
        return self._store.get("probes", key, build, is_intact)
