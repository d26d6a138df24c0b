"""Smaller versions of a script."""

import pytest

from harness.search.shrink.edits import Source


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


@pytest.mark.parametrize(
    "script",
    [
        "import a\ntotal = 0\ntotal = a.total()\nassert total\n",
        "import a\nrows = []\na.fill(rows)\nassert rows\n",
        "import a\na.set_option(1)\nassert a.option()\n",
        "import a\ndef total():\n    return a.total()\nassert total()\n",
        "import a\ndef fill(to):\n    to.append(a.one())\nrows = []\nfill(rows)\nassert rows\n",
        "import a, sys\nif a.is_right():\n    sys.exit()\nassert False\n",
    ],
)
def test_a_careful_cut_keeps_all_that_feeds_the_last_line(script):
    source = Source("spare = 1\nprint(spare)\n" + script)
    assert source.cut_carefully(source.numbers[:-1]) == script


def test_only_a_block_that_tests_nothing_is_unconditional():
    source = Source("import a\nif __name__ == '__main__':\n    if a.BAD:\n        raise OSError\n")
    assert source.unconditional_blocks == (1,)
