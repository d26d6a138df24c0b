"""`run --outputs` and `bisect --on-output`."""

import pytest

from support.needs import RUNNERS, axes_of

SCRIPT = """
    import os, tempfile, time, app
    print(object(), tempfile.mkdtemp(), f"took {time.perf_counter():.6f} s")
    print(app.__file__, os.getcwd())
    print(app.answer())
"""
ANSWERS = ["1 / 0", "4", "4", "5", "5", "__import__('os').urandom(8).hex()"]


@pytest.fixture(autouse=True)
def releases(index):
    for number, answer in enumerate(ANSWERS):
        index.add("app", f"1.{number}", f"def answer(): return {answer}")


@pytest.mark.parametrize("runner", [*RUNNERS, "no sandbox"])
def test_cells_are_grouped_by_what_they_print(repro, runner):
    options = ["--no-sandbox"] if runner == "no sandbox" else []
    repro.case(SCRIPT, base={} if options else axes_of(runner))
    outputs = repro.run("packages.app=1.1,1.2,1.3,1.5", "--outputs", *options).json["outputs"]
    groups = [[axes["packages.app"] for axes in output["cells"]] for output in outputs]
    assert groups == [["1.1", "1.2"], ["1.3"], ["1.5"]]
    assert [output["unstable"] for output in outputs] == [False, False, True]


def test_the_views_show_how_the_groups_differ(repro):
    repro.case(SCRIPT + "    print('```')")
    assert (
        "Output 2 of 2, from app 1.3, against 1:"
        in repro("run", "packages.app=1.2,1.3", "--outputs").out
    )
    assert "-4\n+5\n ```\n````\n" in repro("report", "--format", "markdown").out


def test_a_bisect_finds_where_the_output_changes(repro):
    repro.case(SCRIPT, base={"packages": {"app": "1.1"}})
    found = repro("bisect", "bug", "app=1.0..1.4", "--on-output", "--json").json
    (edge,) = found["edges"]
    assert (edge["before"], edge["after"]) == ("1.2", "1.3")
    assert [output[-1] for output in edge["outputs"]] == ["4", "5"]
    assert found["verdicts"]["1.0"] == "error"
    assert found["command"].endswith("--on-output")

    text = repro("bisect", "bug", "app=1.1..1.5", "--on-output").out
    assert "The output changes:" in text
    assert "the output at 1.5 is unstable" in text


@pytest.mark.parametrize(("script", "says"), [(SCRIPT, "is unstable"), ("", "prints nothing")])
def test_a_bisect_needs_a_steady_output_to_start_from(repro, script, says):
    repro.case(script, base={"packages": {"app": "1.5"}})
    done = repro("bisect", "bug", "--on-output")
    assert done.code == 1
    assert says in done.err
