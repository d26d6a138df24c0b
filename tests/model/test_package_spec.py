import pytest

from harness.model.case.package_spec import parse_package_spec


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("1.2", "pin"),
        ("==1.2", "pin"),
        ("*", "any"),
        ("latest", "latest"),
        (">=1,<2", "specifier"),
        ("1.*", "specifier"),
        ("1..2", "range"),
        ("./src", "path"),
        ("x-1-py3-none-any.whl", "path"),
        ("git+https://h/x@v1", "git"),
    ],
)
def test_kinds_of_package_value(value, kind):
    assert parse_package_spec(value).kind == kind
