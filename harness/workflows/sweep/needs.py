"""What keeps an issue from being reproduced here, in a few words."""

from __future__ import annotations

import re

from harness.intake.extract.code import files_read
from harness.intake.imported import Imported
from harness.intake.names import names
from harness.intake.write.differences import SYSTEMS
from harness.model.results.searches import Need

A_SCRIPT = "a script"
A_WHOLE_SCRIPT = "a whole script"
A_GPU = "a GPU"
MORE_TIME = "more time"
_MOST_NAMED = 2


def insists_on_a_gpu(code: str) -> bool:
    """Such a script is not run: it would fetch gigabytes, only to find no card."""
    return _uses_a_gpu(code) and not re.search(names().gpu_check, code)


def _uses_a_gpu(code: str) -> bool:
    return re.search(names().gpu_use, code, re.VERBOSE) is not None


def need_of(found: Imported) -> Need | None:
    """None if the symptom showed, or if the script had all that it takes."""
    choice, experiment = found.choice, found.experiment
    if choice.reproduced:
        return None
    if choice.blocked_hosts is not None:
        hosts = ", ".join(choice.blocked_hosts[:_MOST_NAMED])
        return Need(f"a download from {hosts}" if hosts else "a download", stops_it=True)
    files = found.reading.attachments or files_read(experiment.code)
    if choice.lacks_a_file or (files and experiment.flaw):
        named = f": {', '.join(files[:_MOST_NAMED])}" if files else ""
        return Need(f"private data{named}", stops_it=True)
    if _uses_a_gpu(experiment.code):
        return Need(A_GPU)
    is_an_install = experiment.symptom and experiment.symptom.install
    if not (experiment.script or experiment.command or is_an_install):
        return Need(A_SCRIPT)
    if experiment.flaw:
        return Need(A_WHOLE_SCRIPT)
    if not experiment.symptom:
        return Need("a result that tells right from wrong")
    reported = found.reading.value("platform")
    if reported and reported not in choice.platforms:
        return Need(f"another system: {SYSTEMS[reported]}")
    return None
