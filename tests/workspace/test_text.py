import pytest

from harness.workspace.text import decode

PADDING = "notes: the import of the module crashes\n" * 8000
TITLES = {
    "cp1252": ["Größe", "créé", "informações", "“quoted” – dash"],
    "gbk": ["崩溃", "错", "导入之后崩溃", "無法導入"],
    "utf-8": ["café", "崩溃", "\x1b[31mred\x1b[0m"],
}


@pytest.mark.parametrize("layout", ["{}", "{}" + PADDING, PADDING + "{}"], ids=len)
@pytest.mark.parametrize("encoding", TITLES)
def test_a_short_title_is_read_wherever_it_stands(encoding, layout):
    for title in TITLES[encoding]:
        text = layout.format(f"title: {title}\n")
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_with_any_line_ends(encoding):
    assert decode("title: 崩溃\r\na: 1\rb: 2\n".encode(encoding)) == "title: 崩溃\na: 1\nb: 2\n"


def test_ascii_that_starts_like_an_image():
    assert decode(b"BM = 1\n") == "BM = 1\n"


@pytest.mark.parametrize("data", [bytes(range(256)), bytes(64), b"title: t\0\n"])
def test_a_binary_file_is_refused(data):
    with pytest.raises(ValueError, match="not a text file"):
        decode(data)
