"""Mending an experiment from what its attempt said."""

from __future__ import annotations

import re
from collections.abc import Sequence

from harness.engine.core import Engine
from harness.engine.trials.trial import Trial
from harness.envs.environment import Environment
from harness.intake.extract.code import STANDARD
from harness.intake.names import names
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment
from harness.intake.verify.observation import Effect
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import is_a
from harness.model.results.run import Raised
from harness.model.text.source import free_names
from harness.model.text.tracebacks import Call
from harness.record import Record

_UNDEFINED = re.compile(r"name '(?P<name>\w+)' is not defined")
_NO_SUBMODULE = re.compile(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'")
_ASKS_FOR_A_PACKAGE = re.compile(r"install|require|depend", re.IGNORECASE)


_NOT_PUBLIC = re.compile(r"(?:^|\.)(?:tests?|testing|benchmarks|examples|conftest|externals)\b")


class Repairer(Record, frozen=True):
    """Mends an experiment from the exception that it ended with."""

    composer: Composer
    engine: Engine

    def mended(
        self, experiment: Experiment, trial: Trial, effects: Sequence[Effect]
    ) -> Experiment | None:
        """The experiment with one repair. None if none of these exceptions suggests one."""
        for effect in effects:
            if raised := effect.raised:
                mended = self._with_definition(experiment, raised, effect.calls, trial)
                if mended := mended or self._with_package(experiment, raised, trial):
                    return self.composer.with_packages(mended)
        return None

    def _with_definition(
        self, experiment: Experiment, raised: Raised, calls: Sequence[Call], trial: Trial
    ) -> Experiment | None:
        is_in_script = calls and calls[0].is_in(DEFAULT_SCRIPT)
        if not (experiment.script and is_in_script and experiment.author == "reporter"):
            return None
        statement = None
        if undefined := _UNDEFINED.search(raised.message):
            name = undefined["name"]
            if name not in free_names(experiment.code):  # its own definition has failed
                return None
            statement = self.composer.definition_of(name, experiment.code)
            statement = statement or self._look_up(name, experiment, trial)
        elif lacking := _NO_SUBMODULE.search(raised.message):
            statement = self._import_of_module(
                lacking["module"], lacking["name"], experiment, trial
            )
        if statement is None or statement in experiment.script.added:
            return None
        return experiment.with_statement(statement)

    def _look_up(self, name: str, experiment: Experiment, trial: Trial) -> str | None:
        with self.engine.install(trial.cell, trial.resolved.lock) as installation:
            found = (import_of(name, package, installation.env) for package in experiment.packages)
            return next(filter(None, found), None)

    def _import_of_module(
        self, module: str, name: str, experiment: Experiment, trial: Trial
    ) -> str | None:
        """For a module that lacks a name: a submodule's import, or that of the one meant."""
        assert experiment.script
        with self.engine.install(trial.cell, trial.resolved.lock) as installation:
            if f"{module}.{name}" in installation.env.modules:
                return f"import {module}.{name}"
        # We took `signal` for the standard library's, and it may be `scipy.signal`.
        was_our_guess = f"import {module}" in experiment.script.added
        return self._look_up(module, experiment, trial) if was_our_guess else None

    def _with_package(
        self, experiment: Experiment, raised: Raised, trial: Trial
    ) -> Experiment | None:
        wanted: list[str | None] = []
        if module := raised.missing_module:
            if module.partition(".")[0] not in STANDARD:
                wanted.append(self.composer.provider(module))
        elif is_a(raised, "ImportError") and _ASKS_FOR_A_PACKAGE.search(raised.message):
            words = map(names().on_pypi, re.findall(r"[A-Za-z][\w-]+", raised.message))
            wanted += [word for word in words if self.composer.is_borne_out(word)]
        for package in wanted:
            if package and package not in (*trial.result.installed, *experiment.packages):
                return experiment.with_package(package)
        return None


def import_of(name: str, package: str, env: Environment) -> str | None:
    """An import by the shortest path, which later releases are the likeliest to keep."""
    sources = {}
    for module, file in env.modules.items():
        if file.package == package and file.path.endswith(".py") and not _NOT_PUBLIC.search(module):
            sources[module] = (env.site / file.path).read_text("utf-8", "replace")

    definition = re.compile(rf"^(?:(?:class|def) {name}\b|(?:\w+ = )*{name} = )", re.MULTILINE)
    homes = [module for module, text in sources.items() if definition.search(text)]
    places = [_outermost_exporter(name, home, sources) for home in homes]
    places += [module.rpartition(".")[0] for module in sources if module.endswith(f".{name}")]
    if not places:
        return None
    shortest = min(places, key=lambda module: (module.count("."), "._" in module, module))
    return f"from {shortest} import {name}"


def _outermost_exporter(name: str, home: str, sources: dict[str, str]) -> str:
    """Goes up for as long as each package imports the name, or all names, from below."""
    while "." in home:
        parent, _, child = home.rpartition(".")
        exports = rf"^from [\w.]+ import (?:\([^)]*|.*)\b{name}\b|\b{child} import \*"
        if not re.search(exports, sources.get(parent, ""), re.MULTILINE):
            break
        home = parent
    return home
