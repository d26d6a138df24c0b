import pytest

from harness.model.case.values import clean_value


@pytest.mark.parametrize(
    ("axis", "typed", "value"),
    [
        ("platform", "Windows", "windows"),
        ("platform", "win32", "windows"),
        ("python", "py38", "3.8"),
        ("python", "3.10", "3.10"),
        ("python", "Python 3.11.4", "3.11.4"),
        ("cuda", "cu118", "11.8"),
        ("as_of", "2021/8/10", "2021-08-10"),
        ("as_of", "10 Aug 2021", "2021-08-10"),
        ("as_of", "2021年8月10日", "2021-08-10"),
        ("packages.x", "v1.2", "1.2"),
        ("env.X", "no", "no"),
    ],
)
def test_spellings(axis, typed, value):
    assert clean_value(axis, typed) == value


@pytest.mark.parametrize(
    ("axis", "typed"),
    [
        ("as_of", "01/02/2021"),
        ("script", "../x.py"),
        ("image", "--privileged"),
        ("checkout", "git+ext::sh -c id"),
        ("checkout", "git+https://example.invalid/x@--upload-pack=id"),
        ("packages.x", "--index-url=https://example.invalid"),
        ("packages.x", "1.0\n-e ."),
        ("packages.x", "git+ssh://-oProxyCommand=id/x"),
    ],
)
def test_ambiguous_values_and_options_are_refused(axis, typed):
    with pytest.raises(ValueError, match=r"\. [A-Z]"):
        clean_value(axis, typed)
