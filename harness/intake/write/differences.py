"""How a case's base differs from what the reporter had."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.environments.base import UNPINNED, Base, public
from harness.intake.extract.contents import Reading
from harness.model.case.pythons import minor_of

SYSTEMS = {"linux": "Linux", "windows": "Windows", "macos": "macOS"}


def differences(reading: Reading, base: Base) -> Iterator[str]:
    """A sentence for each."""
    yield from base.differs
    reported = reading.value("platform")
    if reported and base.platform and base.platform != reported:
        yield f"{SYSTEMS[base.platform]}, where the reporter had {SYSTEMS[reported]}"
    if other := reading.value("implementation"):
        yield f"CPython, where the report names {other}"
    for name in reading.attachments:
        yield f"without the attachment {name}, which was not fetched"
    yield from _version_differences(reading, base)
    yield from _conda_differences(reading, base)
    yield from _gpu_differences(reading, base)


def name_of(reading: Reading, base: Base) -> str:
    """The name of the case's first block. Only what the report itself says is "as reported"."""
    if base.guess:
        return base.guess
    if base.conda and base.differs:
        return "the nearest conda packages to those reported"
    subject = base.subject
    if subject and subject not in reading.packages:
        if base.packages[subject] in base.inferred.get(subject, ()):
            return "a release that the traceback fits"
        if subject in base.inferred:
            return "the nearest release to those that the traceback fits"
        return "the releases of the report's day" if reading.day else "today's releases"
    for name, version in base.packages.items():
        if name not in base.from_conda and public(reading.packages.get(name, version)) != version:
            return "the nearest releases to those reported"
    if base.python and base.python != minor_of(reading.value("python") or base.python):
        return "the reported releases, on another Python"
    if base.platform and base.platform != (reading.value("platform") or base.platform):
        return f"the reported releases, on {SYSTEMS[base.platform]}"
    if any(_conda_differences(reading, base)):
        return "the reported releases, from PyPI"
    return "as reported"


def _version_differences(reading: Reading, base: Base) -> Iterator[str]:
    unversioned = []
    for name, version in base.packages.items():
        comment = base.comments.get(name, "")
        reported = reading.packages.get(name)
        if name in base.from_conda:
            continue
        if "nearest" in comment:  # the index lacks the reported version
            yield f"{name} {version}, {comment}"
        elif reported is None:
            unversioned.append(name)
        elif version == UNPINNED:
            yield f"the {name} of the case's day, where the reporter named {reported}"
        elif public(reported) != version:
            yield f"{name} {version}, where the reporter named {reported}"
        elif reported != version:
            yield f"PyPI's {name} {version}, where the reporter had the build {reported}"
    if unversioned:
        yield f"the report names no version of {', '.join(unversioned)}"


def _conda_differences(reading: Reading, base: Base) -> Iterator[str]:
    from_conda = set()
    for fact in reading.facts:
        if fact.what == "conda" and fact.value in base.packages.keys() - base.from_conda.keys():
            from_conda.add(fact.value)
    if from_conda:
        listed = ", ".join(sorted(from_conda))
        yield f"PyPI's {listed}, where the reporter had conda's build"


def _gpu_differences(reading: Reading, base: Base) -> Iterator[str]:
    cuda = reading.value("cuda")
    if cuda:
        advice = f"on a machine with one, add cuda={cuda}"
        yield f"no GPU, where the reporter had CUDA {cuda}; {advice}"
        return
    needs_gpu_package = any(name.endswith("-gpu") for name in base.packages)
    if reading.value("gpu") or needs_gpu_package:
        yield "no GPU, where the reporter had one"
