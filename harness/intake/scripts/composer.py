"""Completing a report's code with what its project takes for granted, and naming its packages."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

import regex

from harness.intake.extract.code import STANDARD, files_read, modules_in
from harness.intake.extract.contents import Reading
from harness.intake.names import names
from harness.intake.scripts.experiment import Experiment
from harness.intake.verify.false_positives import why_staged
from harness.model.case.axis import package_names
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import SEARCH_SECONDS
from harness.model.text.source import free_names, statements, unbound, uncalled
from harness.record import Record, replace
from harness.workspace.habits import Habits, Project

# Scripts about any package import these, so an import alone does not make one the subject.
# Among them, an earlier one is the likelier.
_HELPERS = ("pandas", "matplotlib", "pillow", "numpy", "tqdm")
_MOST_GUESSED_PACKAGES = 5
_MOST_NAMES_SHOWN = 6
# The module in: cannot import name 'triu' from 'scipy.linalg'
_MODULE_IN_MESSAGE = re.compile(r"(?:from|module) '(?P<module>[A-Za-z]\w*)[\w.]*'")


class Composer(Record, frozen=True, dict=True):
    """Makes an experiment whole: its imports, its set-up, its packages."""

    reading: Reading
    habits: Habits
    may_guess_packages: bool = True  # from an import name that nothing bears out

    @cached_property
    def subject(self) -> str | None:
        """The package that the report is about, as far as that can be told without a script."""
        reading = self.reading
        if reading.report.subject:
            return names().provider(reading.report.subject, reading.packages)
        in_title = re.findall(r"[a-z][\w-]*", reading.title.lower(), re.ASCII)
        titled = [names().on_pypi(word) for word in in_title if reading.report.knows(word)]
        tools = [name for name in reading.packages if self.habits.of(name).command]
        if not reading.report.modules - STANDARD:
            titled += [name for name in tools if name not in names().tools]
        return next((name for name in titled if name in reading.packages), None)

    def projects(self, code: str) -> list[Project]:
        """The habits that bear on some code: the subject's first."""
        packages = [self.subject, *self._providers(code)]
        return [self.habits.of(name) for name in dict.fromkeys(packages)]

    def displays(self, code: str) -> list[str]:
        """The ways in which a prompt may show a `{value}`, as arguments of `print`."""
        own = [one for project in self.projects(code) for one in project.displays]
        return ["repr({value})", "{value}", *own]

    def finished(self, experiment: Experiment) -> Experiment:
        """The experiment with all that can be supplied unrun, and the flaw that is left."""
        if experiment.author != "reporter":  # it runs as it was handed in
            experiment = self._with_a_caller(experiment)
        elif experiment.script and not experiment.flaw:
            experiment = self._with_a_caller(experiment)
            experiment = self._with_setup(experiment)
            experiment = self._with_names(experiment)
            experiment = replace(experiment, flaw=flaw_of(experiment))
        return self.with_packages(experiment)

    def with_packages(self, experiment: Experiment) -> Experiment:
        return self._with_variables(replace(experiment, packages=self._packages(experiment)))

    def definition_of(self, name: str, code: str) -> str | None:
        """A statement that defines a name which some code assumes."""
        projects = self.projects(code)
        for project in projects:
            if name in project.imports:
                return project.imports[name]
        for project in projects:
            for pattern, statement in project.names.items():
                if regex.fullmatch(pattern, name, timeout=SEARCH_SECONDS):
                    return statement.replace("{name}", name)
        if any(project.everything for project in projects) and not _is_used_as_module(name, code):
            return None
        if name in self.habits.imports:
            return self.habits.imports[name]
        is_module = name in STANDARD or (name.islower() and self.reading.report.knows(name))
        return f"import {name}" if is_module and _is_used_as_module(name, code) else None

    def _with_setup(self, experiment: Experiment) -> Experiment:
        assert experiment.script
        script = experiment.script
        functions = {frame.function for frame in self.reading.frames}
        for project in self.projects(script.body):
            if not project.setup or _does_it_itself(script.body, project.setup):
                continue
            script = replace(script, setup=self._filled(project.setup, project))
            body = _after_classes(script.body, project.after_classes)
            body += "".join(code for name, code in project.triggers.items() if name in functions)
            experiment = replace(experiment, script=replace(script, body=body))
            return experiment.repaired("added the set-up that the project's snippets assume")
        return experiment

    def _filled(self, code: str, project: Project) -> str:
        for key, value in project.values.items():
            found = regex.search(value.pattern, self.reading.report.text, timeout=SEARCH_SECONDS)
            word = found[found.lastindex or 0] if found else ""
            code = code.replace(f"{{{key}}}", word if word.isidentifier() else value.default)
        return code

    def _with_names(self, experiment: Experiment) -> Experiment:
        code = experiment.code
        missing = sorted(free_names(code))
        definitions = [self.definition_of(name, code) for name in missing]
        needs_more = any(not one or "import" not in one for one in definitions)
        for project in self.projects(code):
            if project.everything and needs_more and project.everything not in code:
                experiment = experiment.with_statement(project.everything)
        for statement in filter(None, definitions):
            experiment = experiment.with_statement(statement)
        return experiment

    def _with_a_caller(self, experiment: Experiment) -> Experiment:
        assert experiment.script
        name = uncalled(experiment.code.encode())
        if name is None or experiment.command:
            return experiment
        if "test" in name.lower():
            command = ("python", "-m", "pytest", DEFAULT_SCRIPT)
            tested = replace(experiment, command=command, packages=(*experiment.packages, "pytest"))
            return tested.repaired("ran its tests with pytest")
        script = replace(experiment.script, body=f"{experiment.script.body}\n{name}()\n")
        return replace(experiment, script=script).repaired(f"called {name}()")

    def _with_variables(self, experiment: Experiment) -> Experiment:
        for package in experiment.packages:
            for name, value in self.habits.of(package).env.items():
                if name not in experiment.env:
                    experiment = replace(experiment, env={**experiment.env, name: value})
                    experiment = experiment.repaired(f"set {name}={value}")
        return experiment

    def _providers(self, code: str) -> Iterator[str]:
        for module in modules_in(code):
            if package := self.provider(module):
                yield package

    def provider(self, module: str) -> str | None:
        """The package that gives a module.

        None for a module such as `utils`, which is the reporter's own unless it is listed.
        """
        package = names().provider(module, self.reading.packages)
        if self.is_borne_out(package):
            return package
        return package if self.may_guess_packages and package not in names().own else None

    def is_borne_out(self, package: str) -> bool:
        known = (names().spoken, names().aliases.values(), self.habits.projects)
        reported = (self.reading.packages, self.reading.frames_of, [self.reading.report.subject])
        return any(package in some for some in (*known, *reported))

    def _packages(self, experiment: Experiment) -> tuple[str, ...]:
        reading = self.reading
        used = [*reading.frames_of, *self._providers(experiment.code)]
        helpers = [name for name in _HELPERS if name not in reading.frames_of]
        used.sort(key=lambda name: helpers.index(name) + 1 if name in helpers else 0)
        chosen = package_names(experiment.axes)
        packages = [*filter(None, [self.subject]), *chosen[:1], *used, *experiment.packages]
        for found in _MODULE_IN_MESSAGE.finditer(experiment.quote):
            package = names().provider(found["module"], reading.packages)
            # One that is listed stays a constraint, which a bisect over days can move.
            if self.is_borne_out(package) and package not in reading.packages:
                packages.append(package)
        if not packages:
            known = [name for name in reading.packages if name in names().spoken]
            packages = [name for name in known if name not in names().tools]
            packages = packages[:_MOST_GUESSED_PACKAGES]
        for package in list(packages):
            needs = self.habits.of(package).needs
            packages += [names().provider(name, reading.packages) for name in needs]
        return tuple(dict.fromkeys(packages))


def flaw_of(experiment: Experiment) -> str | None:
    missing = unbound(experiment.code)
    if missing is None:
        return "it is only part of a program"
    if missing:
        return f"it does not define {', '.join(sorted(missing)[:_MOST_NAMES_SHOWN])}"
    is_excerpt = experiment.script and experiment.script.added
    if is_excerpt and (files := files_read(experiment.code)):
        return f"it is an excerpt that reads {files[0]}, which the report does not hold"
    return why_staged(experiment)


def _is_used_as_module(name: str, code: str) -> bool:
    return re.search(rf"(?<![\w.]){re.escape(name)}\.\w", code) is not None


def _does_it_itself(body: str, setup: str) -> bool:
    """Whether the body makes one of the set-up's top-level calls."""
    calls = [node.value for node in statements(setup) if isinstance(node, ast.Expr)]
    return any(f"{ast.unparse(one.func)}(" in body for one in calls if isinstance(one, ast.Call))


def _after_classes(body: str, code: str | None) -> str:
    """Puts code after the last class."""
    classes = [node for node in statements(body) if isinstance(node, ast.ClassDef)]
    if not code or not classes:
        return body
    lines = body.split("\n")
    lines.insert(classes[-1].end_lineno or 0, f"\n\n{code}")
    return "\n".join(lines)
