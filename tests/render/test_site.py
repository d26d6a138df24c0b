"""The site, opened from disk in Chromium."""

import pytest

from support.browser import opened
from support.index import Index
from support.project import Project

pytestmark = pytest.mark.xdist_group("site")
NASTY = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"


@pytest.fixture(scope="module")
def front(tmp_path_factory, store):
    index = Index()
    repro = Project(tmp_path_factory.mktemp("site"), store, index.url)
    for number in range(3):
        index.add("lib", f"1.{number}")
    script = f"import lib, os, time\ntime.sleep(0.3)\nprint('\\x1b[31m{NASTY}')\n"
    script += (
        f"if lib.VERSION in ('1.1', '2.0') and os.environ['N'] == 'b': raise KeyError({NASTY!r})"
    )
    notes = f"The **story**. {NASTY} [link](javascript:alert(3)) ![picture](https://example.invalid/x.png)"
    matrix = [{"packages": {"lib": "1.0..1.2"}, "env": {"N": ["a", "b"]}}]
    base = {"packages": {"lib": "1.1"}, "env": {"N": "b"}}
    repro.case(
        script,
        title=NASTY,
        notes=notes,
        source="javascript:alert(4)",
        base=base,
        matrix=matrix,
        expect=[{"where": {"subject": "latest"}, "verdict": "pass"}],
    )
    repro.case(name="calm")
    repro("nightly")
    repro("bisect", "bug")
    index.add("lib", "2.0")
    repro("nightly")
    index.stop()
    return (repro.root / "reports/site/index.html").as_uri()


@pytest.fixture
def page(front):
    with opened(front) as page:
        yield page


def open_case(page):
    page.locator(".filtered").get_by_role("link", name="bug").click()
    page.wait_for_selector(".heat")


def test_the_front_page_puts_surprises_and_changes_first(page):
    assert page.locator("h2").all_inner_texts() == ["Surprises", "What changed", "Cases"]
    assert "culprit: lib 1.2 -> 2.0" in page.inner_text("main")
    assert page.locator(".strip").first.inner_text().split() == ["✗", "!"]
    page.select_option("#verdict", "surprise")
    assert page.locator(".filtered tbody tr:visible").count() == 1


def test_a_cases_page_and_its_filters(page):
    open_case(page)
    assert page.inner_text("h1") == NASTY
    assert page.inner_text(".story strong") == "story"
    assert "first bad: lib 1.1" in page.inner_text("main")
    assert "import lib, os, time" in page.inner_text("main")
    page.keyboard.press("/")
    page.keyboard.type("lib 1.2")
    assert page.locator(".heat tbody tr:visible").count() == 1
    page.fill("#text", "")
    page.check("#differ")
    labels = page.locator(".heat").first.locator("tbody tr:visible th")
    assert labels.all_inner_texts() == ["lib 1.1"]


def test_a_cell_opens_by_keyboard_and_has_its_own_address(page):
    open_case(page)
    page.locator(".cell a").first.focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("polyline", state="attached")
    page.goto(page.url)
    text = page.inner_text("main")
    assert "✗ fail" in page.inner_text("h1")
    assert f"\n{NASTY}\n" in text
    assert "\\x1b" not in text
    assert "line 4 in <module>" in text
    assert "lib-1.1-py3-none-any.whl" in text
    assert "repro run --replay" in text
    assert "neighbour" in text


def test_light_and_dark(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.click("#theme")
    assert background() != light
    page.click("#theme")
    assert background() == light
