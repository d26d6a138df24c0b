import pytest

from harness.model.results.outputs import diff_lines, steady


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Foo object at 0x7f3a2c1b4f10>", "<Foo object at 0x000001D2A4B0F9A0>"),
        ("pointer 0x7f3a2c1b4f10", "pointer 0x55d0c0a81230"),
        ("wrote /tmp/tmpk2j_x9ab/out.csv.", "wrote /tmp/tmp0aa1bb2c/out.csv."),
        (r"'Z:\\tmp\\tmpk2j_x9ab'", "'/tmp/tmp0aa1bb2c'"),
    ],
)
def test_what_differs_between_any_two_runs_is_masked(one, other):
    assert steady(one) == steady(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("0xdeadbeef", "0xdeadbeee"),
        ("took 0.25 s", "took 0.26 s"),
        ("mean 0.25", "mean 0.26"),
        ("1.5 samples", "2.5 samples"),
        ("time    3", "time    4"),
        ("timedelta(seconds=3)", "timedelta(seconds=4)"),
        ("/data/a.csv", "/data/b.csv"),
        ("/tmp/a.csv has 3 rows", "/tmp/a.csv has 4 rows"),
    ],
)
def test_results_stay(one, other):
    assert steady(one) != steady(other)


def test_a_long_diff_is_cut():
    lines = diff_lines("", "\n".join(map(str, range(100))))
    assert lines[0] == "+0"
    assert lines[-1] == "(60 more lines)"
