"""Smaller versions of a script."""

from harness.triage.cutting import Source


def test_cutting_takes_the_users_of_a_name_with_it():
    source = Source("import a, b\nx = a.f()\nif x:\n    print(b)\ny = 1  # why\n")
    assert source.cut({1}) == "import a, b\ny = 1\n"
    assert source.cut({4}, {2}) == "import a, b\nx = a.f()\nprint(b)\n"


def test_the_first_guess_keeps_what_changes_a_needed_value():
    lines = [
        "import a",
        "model = a.M()",
        "other = a.M()",
        "other.fit()",
        "model.fit()",
        "a.log()",
        "model.predict()",
    ]
    source = Source("\n".join(lines) + "\n")
    assert source.needed_by(["model.predict()"]) == {0, 1, 6}
    assert source.needed_by(["model.predict()"], with_effects=True) == {0, 1, 4, 6}
