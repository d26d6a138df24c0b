"""What the installed packages declare of themselves and of each other. Nothing is run."""

from __future__ import annotations

import email.message
import email.parser
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from harness.envs.environment import Environment
from harness.envs.installed_files import MODULE_ENDINGS
from harness.model.case.package_spec import as_version
from harness.model.case.requirements import marker_environment
from harness.model.results.lock import CondaFile

# The field with its indented lines. It can hold a thousand of them, which are slow to parse.
_LICENCE = re.compile(r"^License:.*\n(?:[ \t].*\n)*", re.MULTILINE)
# Lib/site-packages/numpy-2.4.2.dist-info/METADATA. An `.egg-info` is a folder, or the file itself.
_METADATA_FILE = re.compile(
    r"""
    (?: Lib | Lib/python | lib/python[^/]+ ) /site-packages/ (?P<name> [^/-]+ ) - [^/]+
    \. (?: dist-info/METADATA | egg-info/PKG-INFO | egg-info )
    """,
    re.VERBOSE,
)
# pytest; extra == "tests"
_FOR_AN_EXTRA = re.compile(r"\bextra *==")


def read_metadata(env: Environment, name: str) -> email.message.Message:
    return parse_metadata(env.dist_infos[name] / "METADATA")


def distributions_of(env: Environment, file: CondaFile) -> dict[str, str]:
    """The Python distributions in a conda package, each with the path of its metadata."""
    found = (_METADATA_FILE.fullmatch(entry.path) for entry in env.conda_paths[file])
    return {canonicalize_name(one["name"]): one[0] for one in found if one}


def parse_metadata(path: Path) -> email.message.Message:
    text = path.read_text("utf-8", "replace")
    head = text.partition("\n\n")[0]
    return email.parser.HeaderParser().parsestr(_LICENCE.sub("", head))


def requirements(env: Environment, name: str) -> Iterator[Requirement]:
    """What a package declares for this interpreter and platform, without extras."""
    markers = marker_environment(env.lock.interpreter.version, env.lock.target)
    for text in read_metadata(env, name).get_all("Requires-Dist") or ():
        if _FOR_AN_EXTRA.search(text) and " or " not in text:  # most are, and parsing is slow
            continue
        try:
            requirement = Requirement(text)
            applies = not requirement.marker or requirement.marker.evaluate(markers)
        except (InvalidRequirement, ValueError):
            continue
        if applies:
            yield requirement


def limits_by_package(env: Environment) -> dict[str, dict[str, SpecifierSet]]:
    """For each package, what each of the others asks of it."""
    limits: dict[str, dict[str, SpecifierSet]] = {}
    for file in env.lock.files:
        for needed in requirements(env, file.name):
            limits.setdefault(canonicalize_name(needed.name), {})[file.name] = needed.specifier
    return limits


def contradictions(env: Environment) -> Iterator[str]:
    """A note for each pin that was installed against another package's word."""
    versions = env.lock.versions
    for name in sorted(versions):
        for needed in requirements(env, name):
            other = canonicalize_name(needed.name)
            version = as_version(versions.get(other, ""))
            if version and not needed.specifier.contains(version, prereleases=True):
                declared = f"{name} {versions.get(name)} declares {other}{needed.specifier}"
                yield f"{other} {version} is installed as asked, although {declared}"


def clashes(env: Environment) -> Iterator[str]:
    """A note for each set of packages that bring different code for one module."""
    examples = {}
    for path, files in env.contested.items():
        contents = {env.record(file).hashes[path] for file in files}
        if path.endswith(MODULE_ENDINGS) and len(contents) > 1:
            names = " and ".join(file.name for file in files)
            examples[names] = path
    for names, path in examples.items():
        yield (
            f"{names} overwrite each other's files, such as {path}; "
            "which one wins can differ between builds"
        )
