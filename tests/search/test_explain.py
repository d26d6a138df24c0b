"""`repro explain`, through the real command."""

import pytest

SYMPTOM = {"exception": "KeyError"}


def test_explain_names_a_transitive_package_and_clears_the_rest(repro, stack):
    script = """
        import app, os
        if app.deep.VERSION < '1.5' and os.environ['MODE'] != 'safe':
            raise KeyError
    """
    base = {"packages": {"app": "1.3"}, "env": {"MODE": "fast", "N": "1"}}
    matrix = [{"env": {"MODE": "safe"}}, {"env": {"N": "2"}}]
    repro.case(script, base=base, matrix=matrix, symptom=SYMPTOM)
    found = repro("explain", "bug", "--json").json
    factors = [(one["axis"], one["failing"], one["passing"]) for one in found["factors"]]
    assert factors == [("env.MODE", "fast", "safe"), ("packages.deep", "1.2", "1.5")]
    assert found["cleared"] == ["env.N", "packages.app"]
    assert "packages.idle" not in found["tried"]
    assert repro("explain", "bug").out.rstrip().endswith("pip install deep==1.5 app==1.3")


def test_explain_minimises_to_a_passing_cell_when_no_single_change_fixes(repro, stack):
    script = """
        import app, idle
        if not (app.VERSION > '1.3' and app.deep.VERSION > '1.3'):
            raise KeyError
    """
    repro.case(script, base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    assert repro("explain", "bug").code == 1
    good = ["--good", "app=1.6", "--good", "as_of=today", "--good", "packages.idle=1.0"]
    found = repro("explain", "bug", "--json", *good).json
    assert [one["axis"] for one in found["factors"]] == ["packages.app", "packages.deep"]
    assert found["pin"] == "app==1.6 deep==1.7"


def test_explain_says_what_its_bound_left_untried(repro, stack):
    repro.case("import app; raise KeyError", base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    found = repro("explain", "bug", "--json", "--max-runs", "2").json
    assert found["runs"] == 2
    assert set(found["untried"]) == {"packages.app", "packages.deep"}
    assert not found["cleared"]


def test_explain_needs_a_failing_cell(repro):
    repro.case("raise OSError", symptom=SYMPTOM)
    done = repro("explain", "bug")
    assert done.code == 1
    assert "`error`" in done.err


def fixes(found):
    return [(one["axis"], one["failing"], one["passing"]) for one in found["factors"]]


@pytest.mark.parametrize(
    ("bad", "good", "pin"),
    [
        ("2.0rc1", "2.0", "lib==2.0"),
        ("2.0rc1", "2.0rc2", "lib==2.0rc2"),
        ("2.0.dev1", "2.0", "lib==2.0"),
        ("2.0", "2.0.post1", "lib==2.0.post1"),
        ("2.0.post1", "2.0", "lib==2.0"),
        ("2.0+one", "2.0+two", "lib==2.0+two"),
        ("2.0+one", "2.0", "lib===2.0"),
    ],
)
def test_explain_tries_releases_that_share_a_number(repro, index, bad, good, pin):
    index.add("lib", "1.0", "raise KeyError")
    index.add("lib", bad, "raise KeyError")
    index.add("lib", good)
    repro.case("import lib", base={"packages": {"lib": bad}}, symptom=SYMPTOM)
    found = repro("explain", "bug", "--json").json
    assert fixes(found) == [("packages.lib", bad, good)]
    assert found["pin"] == pin


def test_explain_tries_a_package_that_acts_without_an_import(repro, index):
    index.add("app", "1.0", requires=["data"])
    index.add("data", "1.0", files={"data/table.txt": "good"})
    index.add("data", "1.1", files={"data/table.txt": "bad"})
    script = "import app; {'good': 1}[open(app.__path__[0] + '/../data/table.txt').read()]"
    repro.case(script, base={"packages": {"app": "1.0"}}, symptom=SYMPTOM)
    assert fixes(repro("explain", "bug", "--json").json) == [("packages.data", "1.1", "1.0")]


def test_a_lucky_attempt_is_no_fix_and_the_repeat_line_is_whole(repro, index, tmp_path):
    """Only the first attempt with 1.1 is clean."""
    for version in ("1.0", "1.1", "1.2"):
        index.add("lib", version)
    script = f"""
        import lib
        with open({str(tmp_path)!r} + "/count" + lib.VERSION, "a") as file:
            file.write("x")
            if lib.VERSION == "1.0" or (lib.VERSION == "1.1" and file.tell() > 1):
                raise KeyError
    """
    repro.case(script, base={"packages": {"lib": "1.0"}}, symptom=SYMPTOM)
    options = ["--max-runs", "9", "--repeat", "1", "--no-sandbox"]
    found = repro("explain", "bug", "--json", *options).json
    assert fixes(found) == [("packages.lib", "1.0", "1.2")]
    assert found["command"].split() == ["repro", "explain", "bug", *options]


def test_explain_tries_a_package_that_only_a_worker_imports(repro, index):
    index.add("app", "1.0", requires=["lib"])
    index.add("lib", "1.0")
    index.add("lib", "1.1", "raise KeyError")
    script = """
        import app, multiprocessing
        def work(_):
            import lib
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Pool(1).map(work, [1])
    """
    repro.case(script, base={"packages": {"app": "1.0"}}, symptom=SYMPTOM)
    assert fixes(repro("explain", "bug", "--json").json) == [("packages.lib", "1.1", "1.0")]


CROWD = [f"p{number:02}" for number in range(12)]


@pytest.fixture
def crowd(repro, index):
    """A function that writes a case in which `app` imports twelve packages, each at 1.0."""
    index.add("app", "1.0", f"import {', '.join(CROWD)}", requires=CROWD)
    for name in CROWD:
        index.add(name, "1.0")
        index.add(name, "2.0", "raise OSError" if name == "p09" else "", day="2021-01-01")

    def write(condition, before=""):
        script = f"from app import *\n{before}\nif {condition}: raise KeyError"
        repro.case(script, base={"packages": {"app": "1.0"}}, symptom=SYMPTOM)

    return write


def test_a_group_neither_hides_a_fix_nor_clears_what_breaks_the_script(repro, crowd):
    crowd("p02.VERSION == '1.0' or p03.VERSION == '2.0'")
    done = repro("explain", "bug", "--json")
    assert fixes(done.json) == [("packages.p02", "1.0", "2.0")]
    assert "found: p02 1.0 fails, 2.0 passes" in done.err
    innocent = [f"packages.{name}" for name in CROWD if name not in ("p02", "p09")]
    assert sorted(done.json["cleared"] + done.json["together"]) == innocent
    assert done.json["together"]
    assert "packages.p09" in done.json["undecided"]

    alone = repro("explain", "bug", "--json", "--all").json
    assert (fixes(alone), alone["cleared"]) == (fixes(done.json), innocent)


def test_a_group_that_fixes_gives_two_joint_causes(repro, crowd):
    crowd("'1.0' in (p00.VERSION, p01.VERSION)")
    found = repro("explain", "bug", "--json").json
    assert fixes(found) == [("packages.p00", "1.0", "2.0"), ("packages.p01", "1.0", "2.0")]
    assert found["pin"] is None  # an install of today brings p09 2.0, which breaks the script


def test_with_slow_attempts_a_group_that_fails_is_not_called_cleared(repro, crowd, index):
    index.add("app", "2.0", f"import {', '.join(CROWD)}\nFIXED = 1", requires=CROWD)
    slow_at_first = "import time\nif {p00.VERSION, VERSION} == {'1.0'}: time.sleep(5)"
    crowd("VERSION == '1.0'", before=slow_at_first)
    found = repro("explain", "bug", "--json").json
    assert fixes(found) == [("packages.app", "1.0", "2.0")]
    assert found["runs"] == 5  # with the pin, as it installs today
    assert found["cleared"] == []
    assert len(found["together"]) == len(CROWD) - 1
    assert "they moved only with others" in repro("explain", "bug").out
