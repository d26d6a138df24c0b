"""Mending an experiment from what its attempt said."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from harness.engine.core import Engine
from harness.engine.trials.trial import Trial
from harness.envs.environment import Environment
from harness.intake.extract.code import STANDARD
from harness.intake.names import names
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment
from harness.intake.verify.false_positives import MISSING_MODULE
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import generalise, is_a
from harness.model.results.run import Attempt, Raised
from harness.model.text.tracebacks import calls_of
from harness.record import Record, replace

_UNDEFINED = re.compile(r"name '(?P<name>\w+)' is not defined")
_NO_SUBMODULE = re.compile(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'")
_QUOTED_NAME = re.compile(r"""['"]([\w.]+)['"]""")
_ASKS_FOR_A_PACKAGE = re.compile(r"install|require|depend", re.IGNORECASE)
# How alike two messages must be: from the same function, and from anywhere.
_ALIKE_IN_PLACE = 0.4
_ALIKE = 0.8
_FEWEST_WORDS = 2


_NOT_PUBLIC = re.compile(r"(?:^|\.)(?:tests?|testing|benchmarks|examples|conftest|externals)\b")


class Repairer(Record, frozen=True):
    """Mends an experiment from the exception that it ended with."""

    composer: Composer
    engine: Engine

    def mended(self, experiment: Experiment, trial: Trial) -> Experiment | None:
        """The experiment with one repair. None if the attempt suggests none."""
        attempt = trial.result.attempts[-1] if trial.result.attempts else None
        raised = attempt.disrupting_exception if attempt else None
        if attempt is None or raised is None:
            return None
        mended = (
            self._with_definition(experiment, raised, attempt, trial)
            or self._with_package(experiment, raised, trial)
            or self._with_looser_message(experiment, attempt)
        )
        return self.composer.with_packages(mended) if mended else None

    def _with_definition(
        self, experiment: Experiment, raised: Raised, attempt: Attempt, trial: Trial
    ) -> Experiment | None:
        calls = calls_of(attempt)
        if not (experiment.script and calls and calls[0].is_in(DEFAULT_SCRIPT)):
            return None
        statement = None
        if undefined := _UNDEFINED.search(raised.message):
            name = undefined["name"]
            statement = self.composer.definition_of(name, experiment.code)
            statement = statement or self._look_up(name, experiment, trial)
        elif lacking := _NO_SUBMODULE.search(raised.message):
            module = f"{lacking['module']}.{lacking['name']}"
            statement = f"import {module}" if self._has_module(module, trial) else None
        if statement is None or statement in experiment.script.added:
            return None
        return experiment.with_statement(statement)

    def _look_up(self, name: str, experiment: Experiment, trial: Trial) -> str | None:
        with self.engine.install(trial.cell, trial.resolved.lock) as installation:
            found = (import_of(name, package, installation.env) for package in experiment.packages)
            return next(filter(None, found), None)

    def _has_module(self, module: str, trial: Trial) -> bool:
        with self.engine.install(trial.cell, trial.resolved.lock) as installation:
            return module in installation.env.modules

    def _with_package(
        self, experiment: Experiment, raised: Raised, trial: Trial
    ) -> Experiment | None:
        wanted: list[str | None] = []
        if missing := MISSING_MODULE.search(raised.message):
            if missing["module"].partition(".")[0] not in STANDARD:
                wanted.append(self.composer.provider(missing["module"]))
        elif is_a(raised, "ImportError") and _ASKS_FOR_A_PACKAGE.search(raised.message):
            words = map(names().on_pypi, re.findall(r"[A-Za-z][\w-]+", raised.message))
            wanted += [word for word in words if self.composer.is_borne_out(word)]
        for package in wanted:
            if package and package not in (*trial.result.installed, *experiment.packages):
                return experiment.with_package(package)
        return None

    def _with_looser_message(self, experiment: Experiment, attempt: Attempt) -> Experiment | None:
        """To the words that the report shares with this attempt, if both are the same failure."""
        symptom = experiment.symptom
        if not (symptom and symptom.exception and symptom.message and experiment.quote):
            return None
        raised = replace(symptom, message=None).raised_in(attempt)
        if raised is None or not self._is_alike(experiment.quote, raised.message, attempt):
            return None
        reported, seen = experiment.quote.split(), raised.message.split()
        shared = SequenceMatcher(None, reported, seen).find_longest_match()
        words = reported[shared.a : shared.a + shared.size]
        message = generalise(" ".join(words)) if len(words) >= _FEWEST_WORDS else None
        if message == symptom.message or not (message or self._is_in_same_place(attempt)):
            return None
        loosened = replace(experiment, symptom=replace(symptom, message=message))
        return loosened.repaired("loosened the symptom's message, which is worded otherwise here")

    def _is_alike(self, reported: str, seen: str, attempt: Attempt) -> bool:
        likeness = SequenceMatcher(None, reported, seen[: 2 * len(reported)]).ratio()
        if self._is_in_same_place(attempt):
            return likeness >= _ALIKE_IN_PLACE
        # "has no attribute 'a'" is very like "has no attribute 'b'", and is another failure.
        has_same_names = all(name in seen for name in _QUOTED_NAME.findall(reported))
        return likeness >= _ALIKE and has_same_names

    def _is_in_same_place(self, attempt: Attempt) -> bool:
        calls = calls_of(attempt)
        frames = self.composer.reading.frames
        if not (calls and frames and calls[0].is_in_package):
            return False
        return calls[0].function == frames[-1].function != "<module>"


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
