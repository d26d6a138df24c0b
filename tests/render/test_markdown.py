import pytest
from markdown_it import MarkdownIt

from harness.render.markdown import markdown
from support.results import NASTY, cell, run_of


def test_a_failing_control_is_no_reproduction_and_a_pass_shows_its_limits():
    cells = (cell(runner="wine"), cell("fail", role="control", python="3.9"))
    text = markdown(run_of(*cells, differs_from_report=("no GPU",)))
    assert "1 pass, 1 control" in text
    assert "pass\\* (Wine)" in text
    assert "differs from the report: no GPU" in text
    assert text.index("Controls") < text.index("**fail**")


def test_text_stays_text_in_markdown():
    run = run_of(
        cell("error", reason=NASTY, block=NASTY),
        cell(**{"env.X": NASTY}),
        title=NASTY,
        source="javascript:1",
    )
    page = MarkdownIt("commonmark").enable("table").render(markdown(run))
    assert page.count("<tr>") == 3
    assert page.count("<td>") == 8
    assert page.count("| `a` [b](c) **d**") == 4
    assert not any(part in page for part in ("<img", "<a ", "<code", "\x1b", "\x00", "@e"))


@pytest.mark.parametrize("failing", [0, 3000])
def test_markdown_fits_a_comment_and_says_what_it_cut(failing):
    cells = [
        cell(
            "fail" if n < failing else "pass",
            reason="r" * 50 * (n < failing),
            **{"env.N": f"value number {n}"},
        )
        for n in range(5000)
    ]
    text = markdown(run_of(*cells, cell("error", reason="look here", surprise=True)))
    assert len(text) < 65_536
    assert "look here" in text
    assert f"cut to fit: {5000 - failing:,} passing rows" in text
