"""`repro import --run`, on a small package whose release 1.1 has every kind of bug."""

import shlex
import signal
import sys
import textwrap

import pytest
import yaml

from support.needs import need_sandbox
from support.project import eventually, processes_with

SHOP = """
import warnings
BAD = VERSION == "1.1"
class Cart:
    def add(self, item):
        if BAD: raise KeyError("cannot find the item 'pen' on any shelf")
def total(prices): return sum(prices) + BAD
def order():
    if BAD: warnings.warn("orders are going away", DeprecationWarning)
def plot():
    import painter
    Cart().add(1)
def main():
    import sys
    if BAD: print(sys.argv[1] + ":1: error: this line is not tidy enough")
"""
ERROR = "```\nKeyError: cannot find the item 'pen' on any shelf\n```\n"
VERSION = "\nshop 1.1\n"


def python(code):
    return f"```python\n{textwrap.dedent(code).strip()}\n```\n\n"


@pytest.fixture
def imported(repro, index):
    need_sandbox()
    for number, day in enumerate(["2025-01-01", "2025-03-01", "2025-06-01"]):
        index.add("shop", f"1.{number}", SHOP, day=day, scripts="shop = shop:main")
    index.add("painter", "1.0")

    def run(text, *options):
        report = repro.write("report.md", f"# It goes wrong\n\nPython 3.11\n\n{text}".encode())
        words = ("import", report, "--name", "new", "--subject", "shop", "--run", "--json")
        return repro(*words, *options)

    return run


def case_of(repro):
    return yaml.safe_load((repro.root / "cases/new/case.yaml").read_text("utf-8"))


REPORTS = {
    "blocks that are joined": (
        python("import shop\ncart = shop.Cart()") + "Then:\n\n" + python("cart.add(1)") + ERROR
    ),
    "a name that is assumed": python("Cart().add(1)") + ERROR,
    "a package that is assumed": python("import shop\nshop.plot()") + ERROR,
    "a function that is never called": (
        python("import shop\ndef main():\n    shop.Cart().add(1)") + ERROR
    ),
    "a result in a comment": python("import shop\nshop.total([1, 2])  # result: 4  # one too many"),
    "a transcript": python(">>> import shop\n>>> shop.total([])\n1\n>>> shop.total([1, 2])\n4"),
    "an output and the expected one": (
        python("import shop\nprint(shop.total([1, 2]))")
        + "Output:\n\n```\n4\n```\n\nExpected:\n\n```\n3\n```\n"
    ),
    "a warning": (
        python("import shop\nshop.order()")
        + "It warns:\n\n```\nx.py:2: DeprecationWarning: orders are going away\n```\n"
    ),
    "a message of another wording": (
        python("import shop\nshop.Cart().add(1)")
        + "```\nKeyError: can't find the item 'pen' on any shelf\n```\n"
    ),
    "a variable": (
        python("import os, shop\nif os.environ.get('MODE'):\n    shop.Cart().add(1)")
        + "```\n$ MODE=fast python bug.py\n```\n\n"
        + ERROR
    ),
    "a tool": (
        "Save this as `cart.py`:\n\n"
        + python("x = 1")
        + "```\n$ shop /home/ada/cart.py\ncart.py:1: error: this line is not tidy enough\n```\n"
    ),
}


@pytest.mark.parametrize("shape", REPORTS)
def test_a_report_fails_as_reported_and_passes_on_the_fix(imported, shape):
    done = imported(REPORTS[shape] + VERSION)
    assert done.json["reproduced"], done.err
    assert done.verdicts == ["fail", "pass"], done.err
    assert done.cells[0]["block"] == "as reported"


def test_a_test_function_gets_its_runner(repro):
    need_sandbox()
    repro.use_real_index()
    test = python("import six\ndef test_bytes():\n    six.b(1)")
    error = "```\nAttributeError: 'int' object has no attribute 'encode'\n```\n\nsix==1.16.0"
    done = repro("import", "-", "--name", "new", "--run", "--json", given=(test + error).encode())
    assert done.verdicts[0] == "fail"
    assert case_of(repro)["command"] == ["python", "-m", "pytest", "repro.py"]


def test_a_symptom_that_depends_on_the_hash_seed_is_made_steady(repro, imported, tmp_path):
    script = f"""
        import os, shop
        is_first = not os.path.exists({str(tmp_path / "ran")!r})
        os.makedirs({str(tmp_path / "ran")!r}, exist_ok=True)
        if is_first or os.environ.get("PYTHONHASHSEED") == "1":
            shop.Cart().add(1)
    """
    done = imported(python(script) + ERROR + VERSION, "--no-sandbox")
    assert done.verdicts == ["fail", "pass"]
    assert case_of(repro)["base"]["env"] == {"PYTHONHASHSEED": "1"}


def test_the_case_records_its_repairs(repro, imported):
    imported(REPORTS["a name that is assumed"] + VERSION)
    assert "added `from shop import Cart`" in case_of(repro)["notes"]


@pytest.mark.parametrize(
    ("options", "block"),
    [((), "an older release"), (("--date", "2025-02-01"), "the first release after the report")],
)
def test_a_guessed_release_is_never_called_reported(imported, options, block):
    done = imported(REPORTS["blocks that are joined"], *options)
    assert (done.cells[0]["block"], done.cells[0]["verdict"]) == (block, "fail")
    assert done.versions("shop")[0] == "1.1"


def test_a_macs_report_that_fails_on_linux_too(imported):
    done = imported(REPORTS["blocks that are joined"] + VERSION + "\nOS: macOS 14\n")
    assert "The symptom shows on Linux. It was reported on macOS." in done.err
    assert done.verdicts == ["fail", "skipped", "pass"]


@pytest.mark.parametrize(
    ("code", "symptom"),
    [
        ("import shop\nraise KeyError('gone')", "KeyError: 'gone'"),
        ("import shop\ndef go():\n    raise KeyError('gone')\ngo()", "KeyError: 'gone'"),
        ("import shop\nshop.total(rows)", "NameError: name 'rows' is not defined"),
        ("import shop\nopen('a.csv')", "FileNotFoundError: [Errno 2] No such file or directory"),
        ("import os, shop\nos.abort()", "Aborted (core dumped)"),
        ("import shop\nprint('total 4')", "total 4"),
        ("{}['gone']", "KeyError: 'gone'"),
    ],
)
def test_a_symptom_of_the_scripts_own_making_does_not_count(repro, imported, code, symptom):
    done = imported(f"{python(code)}Output:\n\n```\n{symptom}\n```\n{VERSION}")
    assert not done.json["reproduced"]
    assert set(done.verdicts) == {"skipped"}
    assert case_of(repro)["draft"]


def test_with_no_symptom_the_code_runs_and_the_case_is_a_draft(repro, imported):
    done = imported(python("import shop\nshop.total([1, 2])") + VERSION)
    assert done.json["tried"]
    assert not done.json["reproduced"]
    assert case_of(repro)["draft"]


def test_a_script_that_lacks_a_file_is_not_tried_elsewhere(imported):
    done = imported(
        python("import shop\nshop.total(open('a.csv'))") + ERROR, "--date", "2025-07-01"
    )
    assert {one["environment"] for one in done.json["tried"]} == {
        done.json["tried"][0]["environment"]
    }


def test_what_does_not_reproduce_is_kept_with_questions(repro, imported):
    done = imported(python("import shop\nshop.total([])") + ERROR + VERSION)
    assert set(done.verdicts) == {"pass"}
    notes = case_of(repro)["notes"]
    assert "shop 1.1" in notes.partition("Tried:")[2]
    assert "pip freeze" in notes.partition("Ask the reporter:")[2]


def test_an_unknown_package_is_not_guessed_outside_the_sandbox(repro, index, imported):
    done = imported(REPORTS["a package that is assumed"] + VERSION, "--no-sandbox")
    assert not done.json["reproduced"]
    assert not any("painter" in path for path in index.requests)


def test_ctrl_c_keeps_the_best_so_far(repro, imported):
    script = python("import shop, subprocess\nsubprocess.run(['sleep', '987.6'])")
    report = repro.write("report.md", f"Python 3.11\n\n{script}{ERROR}{VERSION}".encode())
    process = repro.start("import", report, "--name", "new", "--run", "--json")
    eventually(lambda: processes_with("sleep 987.6"))
    process.send_signal(signal.SIGINT)
    done = repro.finish(process)
    assert (done.code, done.json["stopped"]) == (130, "interrupted")
    assert case_of(repro)["symptom"]["exception"] == "KeyError"


def test_a_workspace_adds_its_own_habits(repro, imported):
    repro.write(
        "habits.yaml", "projects: {shop: {imports: {cart: 'from shop import Cart; cart = Cart()'}}}"
    )
    assert imported(python("cart.add(1)") + ERROR + VERSION).verdicts == ["fail", "pass"]

    repro.write("habits.yaml", "projects:\n  shop:\n    setup: 'def ('\n")
    assert "habits.yaml:3: projects.shop.setup: this is not valid Python" in repro("check").err


@pytest.fixture
def writer(repro, tmp_path):
    """A function that makes a command which gives these answers in turn, and keeps its prompts."""

    def make(*answers):
        program = f"""
            import pathlib, sys
            folder = pathlib.Path({str(tmp_path)!r})
            number = len(list(folder.glob("prompt*")))
            (folder / f"prompt{{number}}").write_text(sys.stdin.read())
            print({answers!r}[min(number, {len(answers) - 1})])
        """
        return "--writer", shlex.join([sys.executable, str(repro.write("writer.py", program))])

    return make


def test_a_writer_hears_how_each_candidate_ended(imported, writer, tmp_path):
    wrong, right = (
        python("import shop\nshop.Cart().put(1)"),
        python("import shop\nshop.Cart().add(1)"),
    )
    done = imported("Adding to a cart fails.\n\n" + ERROR + VERSION, *writer(wrong, right))
    assert done.verdicts == ["fail", "pass"]
    second_prompt = (tmp_path / "prompt1").read_text()
    assert "Adding to a cart fails." in second_prompt
    assert "has no attribute 'put'" in second_prompt
    assert not (tmp_path / "prompt2").exists()


def test_a_prompt_holds_no_path_of_this_machine(imported, writer, tmp_path):
    report = "Adding to a cart fails.\n\n" + ERROR + VERSION
    imported(report, *writer(python("import shop\nshop.total(None)")))
    assert 'File "(local)/envs/' in (tmp_path / "prompt1").read_text()


def test_a_writers_slip_is_no_evidence_against_the_report(repro, imported, writer):
    imported("Adding fails.\n\n" + ERROR + VERSION, *writer(python("import shop\nshop.put(1)")))
    assert repro("reply", "new", "--json").json["outcome"] == "needs_information"


def test_a_writer_may_assert_what_the_report_expects_and_choose_the_release(
    repro, imported, writer
):
    script = python("import shop\nassert shop.total([1, 2]) == 3")
    done = imported(
        "Totals are one too high.", *writer(script + "```yaml\npackages: {shop: '1.1'}\n```")
    )
    assert done.verdicts == ["fail", "pass"]
    assert repro("reply", "new", "--json").json["evidence"]["contrast"]


@pytest.mark.parametrize(
    "fake",
    [
        "import shop\nraise KeyError(\"cannot find the item 'pen' on any shelf\")",
        "import shop\nassert shop.total([1, 2]) == 99",
        "from importlib.metadata import version\nimport shop\nassert version('shop') != '1.1'",
    ],
)
def test_a_writers_fake_is_unconfirmed(repro, imported, writer, fake):
    imported(ERROR + VERSION, *writer(python(fake)))
    assert repro("reply", "new", "--json").json["outcome"] == "unconfirmed"


def test_a_writers_refusals_reach_the_json_and_its_prose_goes_nowhere(repro, imported, writer):
    script = "Ask @ada.\n\n" + python("import shop\nshop.total(1)")
    keys = ("symptom: {output: '.+'}", "packages: {shop: ../shop}", "env: {LD_PRELOAD: a}", "[")
    done = imported(ERROR + VERSION, *writer(*(f"{script}```yaml\n{one}\n```" for one in keys)))
    says = ("any text would", "cannot come from that path", "cannot be set", "not valid YAML")
    for words, refusal in zip(says, done.json["writer"]["refusals"], strict=True):
        assert words in refusal
    assert done.json["tried"] == []
    assert "ada" not in done.out + repro("reply", "new").out


def test_a_writer_may_say_that_there_is_no_bug(imported, writer, tmp_path):
    done = imported(
        "How do I add up a cart?" + VERSION, *writer("```yaml\noutcome: not_a_bug\n```")
    )
    assert done.json["writer"]["outcome"] == "not_a_bug"
    assert not (tmp_path / "prompt1").exists()


def test_a_release_that_was_mended_on_the_reports_own_day_is_tried(imported, index):
    index.add("shop", "1.1.1", SHOP, day="2025-03-02")
    done = imported(python("import shop\nshop.Cart().add(1)") + ERROR, "--date", "2025-03-02")
    assert done.json["reproduced"], done.err
    assert done.cells[0]["installed"]["shop"] == "1.1"
