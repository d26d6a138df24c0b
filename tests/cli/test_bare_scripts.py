"""A script with no case, and `repro log`."""

import pytest

HEADER = """\
# /// script
# dependencies = ["lib==1.2"]
# ///
"""
SCRIPT = HEADER + "import lib\nprint('so far so good')\nlib.work()\n"


@pytest.fixture
def script(repro, index):
    for number, body in enumerate(["pass", "pass", "raise KeyError('the bug')", "pass"]):
        index.add("lib", f"1.{number}", f"def work(): {body}")
    repro.write("bug.py", SCRIPT)


def test_it_runs_with_its_header_as_the_base_and_leaves_nothing(repro, script):
    assert repro.run("bug.py").versions("lib") == ["1.2"]
    done = repro("run", "bug.py", "lib=1.1,1.2")
    assert "1 fail, 1 pass" in done.out
    assert "repro log" in done.out.strip().splitlines()[-1]
    assert [path.name for path in repro.root.iterdir()] == ["bug.py"]


def test_blanks_at_the_ends_of_the_headers_lines_change_nothing(repro, script):
    repro.write("bug.py", SCRIPT.replace("\n", "  \r\n").encode())
    assert repro.run("bug.py").versions("lib") == ["1.2"]


def test_the_searches_and_export_take_it_too(repro, script):
    edges = repro("bisect", "bug.py", "lib=..", "--json").json["edges"]
    assert [edge["after"] for edge in edges] == ["1.2", "1.3"]
    assert repro("explain", "bug.py", "--json").json["pin"] == "lib==1.3"
    assert "so far" not in repro("shrink", "bug.py").out
    assert "lib==1.2" in repro("export", "bug.py", "--format", "script").out
    repro.run("bug.py")
    assert repro("reply", "bug.py").out.startswith("**Reproduced** with lib 1.2")
    assert [path.name for path in repro.root.iterdir()] == ["bug.py"]
    assert (repro.root / "bug.py").read_text() == SCRIPT


def test_another_failure_than_the_symptom_is_an_error(repro, script):
    assert repro.run("bug.py", "--symptom", "exception=KeyError").verdicts == ["fail"]
    assert repro.run("bug.py", "--symptom", "exception=OSError").verdicts == ["error"]
    assert "exception" in repro("run", "bug.py", "--symptom", "exeption=OSError").err


def test_keep_makes_a_case_with_the_same_cells(repro, script):
    words = ("bug.py", "lib=1.1,1.2", "--symptom", "exception=KeyError")
    assert repro("keep", *words, "--name", "kept").code == 0
    done = repro.run("kept")
    assert (done.versions("lib"), done.verdicts) == (["1.1", "1.2"], ["pass", "fail"])


def test_log_shows_the_first_cell_that_does_not_pass(repro, script):
    assert "repro run" in repro("log").err
    repro.run("bug.py", "lib=1.1,1.2")
    shown = repro("log").out
    assert "so far so good" in shown
    assert "KeyError: 'the bug'" in shown
    assert "KeyError" not in repro("log", "bug.py", "lib=1.1").out
    assert repro("log", "bug.py", "lib=1.0").code == 2


def test_log_shows_an_install_that_failed(repro, index):
    index.add_source("lib", "1.0", during_build="raise SystemExit('no compiler here')")
    repro.case("import lib", base={"packages": {"lib": "1.0"}})
    repro.run("bug")
    assert "no compiler here" in repro("log", "bug").out.partition("--- install log")[2]


@pytest.mark.fast
@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('# /// script\n# dependencies = ["lib"]\n', "bug.py:1: the script's header is not closed"),
        ("# /// script\n# dependencies = [lib]\n# ///\n", "bug.py:2: the script's header is not"),
        ('# /// script\n# dependencies = ["lib=1"]\n# ///\n', "'lib=1' is not a requirement"),
        ('# /// script\n# dependencys = ["lib"]\n# ///\n', "'dependencies'"),
    ],
)
def test_a_broken_header_is_named(repro, header, message):
    repro.write("bug.py", f"{header}import lib\n")
    done = repro("run", "bug.py")
    assert done.code == 2
    assert message in done.err


@pytest.mark.fast
def test_a_name_that_is_a_script_and_a_case_is_refused(repro):
    repro.write("bug.py", "")
    repro.case(name="bug.py")
    done = repro("plan", "bug.py")
    assert done.code == 2
    assert "both a script and a case" in done.err
    assert repro("plan", "./bug.py").code == 0
