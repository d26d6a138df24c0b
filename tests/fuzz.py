"""Fuzzes one parser with atheris.

python tests/fuzz.py intake|axes|selectors|versions [-max_total_time=60]
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["harness"]):
    import yaml

    from harness.envs.pypi.index.files import version_in
    from harness.errors import BadInput
    from harness.intake.extract.contents import read
    from harness.intake.imported import first_candidate
    from harness.intake.report.text import Report
    from harness.intake.scripts.composer import Composer
    from harness.model.case.package_spec import parse_package_spec
    from harness.model.case.selector import Selector, clean_test
    from harness.model.results.status import parse_exit_code, parse_signal
    from harness.workspace.arguments import parse_axes, split_words
    from harness.workspace.cases.schema import CaseShape
    from harness.workspace.habits import read_habits

AXES = ("python", "as_of", "cuda", "packages.x", "checkout", "script", "image", "platform")


def intake(text):
    composer = Composer(read(Report(text)), read_habits())
    files = first_candidate(composer, services=None).files
    document = yaml.load(files["case.yaml"], yaml.BaseLoader)
    CaseShape.model_validate(document)


def axes(text):
    words = [f"{axis}={text}" for axis in AXES]
    for word in (text, *words):
        with suppress(BadInput):
            parse_axes(split_words([word]).axes, {"x"})


def selectors(text):
    values = {"python": "3.8.20", "as_of": "2020-01-01", "cuda": "11.8", "packages.x": "1.0"}
    for axis in AXES:
        try:
            test = clean_test(axis, text)
        except ValueError:
            continue
        Selector({axis: (test,)}).matches(values, "x", values)


def versions(text):
    version_in(text, "x")
    for parse in (parse_package_spec, parse_exit_code, parse_signal):
        with suppress(ValueError):
            parse(text)


if __name__ == "__main__":
    targets = {"intake": intake, "axes": axes, "selectors": selectors, "versions": versions}
    target = targets[sys.argv.pop(1)]
    atheris.Setup(sys.argv, lambda data: target(data.decode("utf-8", "replace")))
    atheris.Fuzz()
