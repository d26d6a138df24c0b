"""`run --outputs` and `bisect --on-output`."""

import io
import textwrap

import pytest
from PIL import Image

from support.browser import opened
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
def test_a_bisect_blames_no_release_for_noise_or_for_nothing(repro, script, says):
    repro.case(script, base={"packages": {"app": "1.5"}})
    done = repro("bisect", "bug", "--on-output")
    assert done.code == 1
    assert says in done.err


def test_a_bisect_finds_each_change_beyond_the_tolerance_and_the_answer_gives_it(repro, index):
    values = ["1", "2", "2", "2.0000001", "2", "3", "3", "1"]
    for number, value in enumerate(values):
        index.add("lib", f"1.{number}", f"VALUE = {value}")
    script = "import json, lib, random\nprint(random.random())\n"
    script += "json.dump({'value': lib.VALUE}, open('out.json', 'w'))"
    repro.case(script, base={"packages": {"lib": "1.2"}})
    edges = repro("bisect", "bug", "--on-output", "--rtol", "1e-5", "--json").json["edges"]
    sizes = [(edge["after"], edge["differences"][0]["absolute"]) for edge in edges]
    assert sizes == [("1.1", 1), ("1.5", 1), ("1.7", 2)]
    reply = repro("reply", "bug").out
    assert reply.count("**Changed** between lib") == 3
    assert "In out.json, 1 of 1 number differs, by at most 1 (absolute) and 0.5 (relative)" in reply


def test_shown_figures_are_kept_and_the_site_has_their_difference(repro, index):
    pyplot = """
        import types
        class Figure:
            def savefig(self, file, format): file.write(PICTURE)
            def show(self): pass
        manager = types.SimpleNamespace(num=1, canvas=types.SimpleNamespace(figure=Figure()))
        class _pylab_helpers:
            class Gcf:
                get_all_fig_managers = lambda: [manager]
        def show(): pass
    """
    for version, colour in (("1.0", "red"), ("2.0", "blue")):
        Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
        code = f"PICTURE = {file.getvalue()!r}{textwrap.dedent(pyplot)}"
        index.add("matplotlib", version, files={"matplotlib/pyplot.py": code})
    script = "import os, matplotlib.pyplot as plt; plt.show(); plt.show(); os.symlink('/etc', 'a')"
    repro.case(script, outputs=True, matrix=[{"packages": {"matplotlib": ["1.0", "2.0"]}}])
    assert [one["name"] for one in repro.run().cells[0]["saved_files"]] == ["shown-figure-1.png"]
    assert "64 of 64 pixels differ" in repro("run", "--changed").out
    repro("report", "--format", "html")
    with opened((repro.root / "reports/site/index.html").as_uri()) as page:
        page.click(".filtered a")
        page.wait_for_selector(".pictures img")
        widths = page.eval_on_selector_all(
            ".pictures img", "all => all.map(one => one.naturalWidth)"
        )
        assert widths == [8] * 4
