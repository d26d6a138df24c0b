"""`repro explain`, through the real command."""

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
    assert repro("explain", "bug").out.rstrip().endswith("pip install deep==1.5")


def test_explain_minimises_to_a_passing_cell_when_no_single_change_cures(repro, stack):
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
