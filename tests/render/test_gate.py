"""Secrets and local paths do not leave the machine, by any way out. Code leaves it unedited."""

import sys

import pytest

from harness.model.text.privacy import Censor, secrets_among
from harness.render.markdown import escape

SCRIPT = """\
import os
print(os.environ["API_TOKEN"], open(".env").read())
raise KeyError(os.environ["API_TOKEN"])
"""
SECRETS = ("tok-4f9a2c", "pw-77c1e0")


@pytest.mark.fast
def test_no_way_out_holds_a_secret_or_a_local_path(repro):
    variables = {"API_TOKEN": SECRETS[0], "TOKENIZERS_PARALLELISM": "false"}
    base = {"python": sys.executable, "env": variables}
    repro.case(SCRIPT, base=base, symptom={"exception": "KeyError"}, notes=f"In {repro.root}.")
    repro.write("cases/bug/.env", f"DB_PASSWORD={SECRETS[1]}\n")
    assert repro("nightly").code == 0
    assert not list(repro.root.glob("reports/**/.env"))

    texts = [repro("reply", "bug").out, repro("export", "bug", "--format", "requirements").out]
    texts += [repro("report", "--format", kind).out for kind in ("markdown", "junit", "json")]
    texts += [path.read_text() for path in repro.root.glob("reports/site/**/*.*")]
    assert not [text for text in texts if str(repro.root) in text]
    assert "TOKENIZERS_PARALLELISM=false" in texts[0]

    assert repro("publish", "bug", "-o", "../public").code == 0
    public = repro.root.parent / "public"
    texts += [path.read_text() for path in public.rglob("*") if path.is_file()]
    assert not [secret for secret in SECRETS for text in texts if secret in text]
    assert repro("reply", "bug", "--root", public).out.startswith("**Reproduced**")
    assert (
        repro("merge", next(public.glob("reports/runs/*/run.json")), "--root", "../all").code == 0
    )

    assert repro.run("--replay", repro.last_run.name).verdicts == ["fail"]
    (repro.root / "cases/bug/.env").write_text("DB_PASSWORD=another")
    assert "a run keeps no private file" in repro("run", "--replay", repro.last_run.name).err


@pytest.mark.parametrize(
    "code", ['urlparse("http://user:p[w@example.org/")', 'f("?key=1")', "/a/b/"]
)
def test_nothing_is_guessed_from_the_shape_of_code(code):
    assert Censor(["hunter22"], ["/home/me"]).text(code) == code


def test_what_counts_as_a_secret():
    variables = {
        "HF_TOKEN": "abcdefgh",
        "DATABASE_URL": "postgres://me:s3cret@host/db",
        "TOKENIZERS_PARALLELISM": "parallel",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "true",
        "MAX_TOKENS": "1000000",
    }
    assert secrets_among(variables.items()) == {"abcdefgh", "s3cret"}


@pytest.mark.parametrize(
    "text", ["https://a.invalid", "www.a.invalid", "#41", "GH-41", ":smile:", "a@b.org"]
)
def test_a_reporters_text_makes_no_link_reference_or_emoji(text):
    escaped = escape(f"see {text}")
    assert text not in escaped
    assert escaped.replace("&#8288;", "") == f"see {text}"
