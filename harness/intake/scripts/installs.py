"""The experiment for an install that fails.

$ pip install shop==1.2 "numpy<2"
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.intake.extract.symptoms import Mention
from harness.intake.scripts.commands import read_commands
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment

_OPTIONS_WITH_NO_VALUE = re.compile(r"-[Uvq]+|--(?:upgrade|user|pre|no-[\w-]+|force-reinstall)")
_ARCHIVES = (".whl", ".gz", ".zip", ".txt")
_COLLECTING = r"Collecting [ ] (?P<requirement> [\w.=<>!~,-]{1,100} )"


def experiments(composer: Composer, mention: Mention) -> Iterator[Experiment]:
    versions = {}
    for word in _asked_for(composer):
        try:
            requirement = Requirement(word)
        except InvalidRequirement:
            continue
        if not requirement.url:
            specifier = str(requirement.specifier).removeprefix("==")
            versions[str(canonicalize_name(requirement.name))] = specifier
    if versions or composer.subject:
        yield Experiment(
            symptom=mention.symptom,
            quote=mention.quote,
            symptom_line=mention.line,
            packages=tuple(versions),
            versions={name: version for name, version in versions.items() if version},
        )


def _asked_for(composer: Composer) -> list[str]:
    for command in read_commands(composer.reading.blocks):
        words = command.words
        if "install" not in words or not any(word.startswith("pip") for word in words):
            continue
        asked = []
        arguments = words[words.index("install") :]
        for before, word in itertools.pairwise(arguments):
            is_a_value = before.startswith("-") and not _OPTIONS_WITH_NO_VALUE.fullmatch(before)
            if not is_a_value and not word.endswith(_ARCHIVES):
                asked.append(word)
        if asked:
            return asked
    first = next(composer.reading.report.find(_COLLECTING), None)
    return [first["requirement"]] if first else []
