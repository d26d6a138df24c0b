from support.results import NASTY


def test_the_terminal_table(repro):
    repro.case(
        f"raise KeyError({NASTY!r})",
        title=NASTY.replace("\x00\x08", ""),
        expect=[{"verdict": "pass"}],
    )
    out = repro("run").out
    assert "\x1b" not in out
    assert out.count("[bold]") == 2
    assert "! fail" in out
    assert "expected pass" in out
    assert "reproduced: 1 fail; 1 surprise" in repro("list").out
