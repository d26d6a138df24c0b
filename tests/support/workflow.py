"""Runs the steps of a workflow's jobs on this machine, with folders for artifacts and caches.

It knows only the actions and expressions that our workflows use.
"""

import re
import shutil
import sys
from pathlib import Path

import yaml

from support.project import REPOSITORY

WORKFLOWS = REPOSITORY / ".github/workflows"

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_SETS_THE_MACHINE_UP = 'pip install "$HARNESS"'


def read(name):
    return yaml.safe_load((WORKFLOWS / name).read_text("utf-8"))


class Workflow:
    """`context` has the value of each expression."""

    def __init__(self, project, name, context):
        self._project = project
        self._document = read(name)
        self._folder = project.root.parent / "actions"
        inputs = self._document[True]["workflow_call"]["inputs"]  # YAML reads `on` as true
        defaults = {f"inputs.{key}": str(one.get("default")) for key, one in inputs.items()}
        self.context = defaults | context
        project.put_on_path("repro", f'#!/bin/sh\nexec "{sys.executable}" -m harness "$@"\n')

    def run(self, name):
        """Runs a job with a new temporary folder."""
        scratch = self._folder / "temp"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        self.context["runner.temp"] = str(scratch)
        job = self._document["jobs"][name]
        self.context |= {f"env.{key}": one for key, one in self._fill(job.get("env")).items()}
        if job.get("if") == "${{ inputs.post }}" and self.context["inputs.post"] != "true":
            return
        for step in job["steps"]:
            if "uses" in step:
                self._act(step["uses"].partition("@")[0], step)
            elif _SETS_THE_MACHINE_UP not in step["run"]:
                self._shell(step, scratch)

    @property
    def summary(self):
        """That of the last job."""
        return (self._folder / "temp/summary.md").read_text("utf-8")

    def _fill(self, table):
        def value(found):
            return self.context[found[1]]

        return {key: _EXPRESSION.sub(value, str(text)) for key, text in (table or {}).items()}

    def _shell(self, step, scratch):
        outputs = scratch / "outputs"
        outputs.write_text("")
        env = self._fill(self._document.get("env")) | self._fill(step.get("env"))
        env |= {
            "REPRO_CACHE": str(self._project.store),
            "RUNNER_TEMP": str(scratch),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(scratch / "summary.md"),
        }
        done = self._project.call("bash", "-ec", step["run"], env=env)
        assert done.code == 0, done.err
        for line in outputs.read_text().splitlines():
            key, _, value = line.partition("=")
            self.context[f"steps.{step['id']}.outputs.{key}"] = value

    def _act(self, action, step):
        artifacts = self._folder / "artifacts"
        if action == "actions/upload-artifact":
            given = self._fill(step["with"])
            shutil.rmtree(artifacts / given["name"], ignore_errors=True)
            _copy_without_modes(Path(given["path"]), artifacts / given["name"])
        elif action == "actions/download-artifact":
            given = self._fill(step["with"])
            for artifact in artifacts.glob(given.get("name") or given["pattern"]):
                _copy_without_modes(artifact, Path(given["path"]))


def _copy_without_modes(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if source.is_file():
        shutil.copyfile(source, folder / source.name)
    else:
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
