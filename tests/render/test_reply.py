"""`repro reply`: what it may say, and what it must not."""

import pytest
from markdown_it import MarkdownIt

from harness.render.markdown import COMMENT_BYTES

HOSTILE = "@octocat ``` </details> <img src=x> [a](http://example.invalid) **b** `"
TOKEN = "ghp_" + "A1b2" * 9


def outside_code(markdown):
    """The tokens that are neither code nor inside it."""
    for block in MarkdownIt().enable("table").parse(markdown):
        for token in block.children or [block]:
            if token.type not in ("fence", "code_inline"):
                yield token


@pytest.mark.fast
def test_with_no_stored_run_there_is_nothing_to_say(repro):
    repro.case()
    done = repro("reply", "bug")
    assert done.code == 2
    assert "repro run bug" in done.err


def test_a_reporters_text_stays_text(repro):
    repro.case(f"# {HOSTILE}\nraise KeyError({HOSTILE!r})", base={"env": {"MODE": HOSTILE}})
    repro.run("bug")
    tokens = list(outside_code(repro("reply", "bug").out))
    assert not any("@octocat" in token.content for token in tokens)
    assert not any(token.type in ("link_open", "image") for token in tokens)
    html = "".join(token.content for token in tokens if token.type.startswith("html"))
    assert "<img" not in html
    assert html.count("<details>") == html.count("</details>") == 1


def test_it_holds_no_local_path_and_no_secret(repro):
    script = f"import os\nraise KeyError(os.environ['API_KEY'], {TOKEN!r}, {str(repro.root)!r})"
    repro.case(script, base={"env": {"API_KEY": "hunter2hunter2"}})
    repro.run("bug")
    reply = repro("reply", "bug").out
    assert reply.startswith("**Reproduced**")
    assert not any(text in reply for text in ("hunter2", TOKEN, str(repro.root.parent)))


def test_it_fits_one_comment(repro):
    repro.case("data = 1\n" * 20_000 + "raise KeyError('é' * 100_000)")
    repro.run("bug")
    reply = repro("reply", "bug").out
    assert len(reply.encode()) <= COMMENT_BYTES
    assert "repro run bug" in reply


def test_a_search_of_an_earlier_script_is_left_out(repro, index):
    index.add("lib", "1.0")
    index.add("lib", "1.1", "raise KeyError")
    keys = {"base": {"packages": {"lib": "1.1"}}, "symptom": {"exception": "KeyError"}}
    repro.case("import lib", **keys)
    repro.run("bug")
    repro("bisect", "bug")
    assert "**Broke** in lib 1.1" in repro("reply", "bug").out

    repro.case("raise KeyError", **keys)
    repro.run("bug")
    assert "**Broke**" not in repro("reply", "bug").out


def test_another_exception_is_shown_in_the_symptoms_place(repro):
    repro.case("raise OSError", symptom={"exception": "KeyError"})
    repro.run("bug")
    first_line = repro("reply", "bug").out.partition("\n")[0]
    assert first_line.startswith("**Not reproduced** in 1 attempt")
    assert first_line.endswith("Instead: `OSError`")
