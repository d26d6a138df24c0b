from harness.model.text.redaction import redact


def test_redaction():
    text = "see https://me:p%40ss@host/x?token=abc&y=1 and ssh://git@host/r"
    assert redact(text) == "see https://host/x?token=...&y=1 and ssh://git@host/r"
