from pathlib import Path

import pytest
import yaml

from support.needs import need_sandbox

REPORTS = Path(__file__).parent / "reports"


def case_of(repro):
    return yaml.load((repro.root / "cases/new/case.yaml").read_text("utf-8"), yaml.BaseLoader)


def test_from_a_report_to_fail_with_no_edit(repro):
    need_sandbox()
    repro.use_real_index()
    done = repro("import", REPORTS / "ipython-ansi-pip-list.md", "--name", "new", "--run", "--json")
    assert done.verdicts == ["fail", "fail"]
    assert "line 40   pandas 2.0.1" in done.err
    reported, latest = done.cells
    assert reported["installed"]["numpy"] == "1.24.3"
    assert latest["axes"]["packages.pandas"] == "latest"
    assert "ipython" not in reported["installed"]


def test_versions_from_the_traceback_alone(repro, index):
    for version, gap in {"1.0": 1, "1.1": 2, "1.2": 2, "1.3": 3}.items():
        index.add("lib", version, files={"lib/core.py": "\n" * gap + "    self.__step__(*args)\n"})
    flat = (
        'File "C:\\v\\lib\\site-packages\\lib\\core.py", line 3, in run self.step(args) KeyError: 1'
    )
    done = repro("import", "-", "--name", "new", "--json", given=flat.encode())
    assert done.json["inferred"] == {"lib": ["1.1", "1.2"]}
    assert done.json["packages"] == {}
    assert case_of(repro)["base"]["packages"] == {"lib": "1.2"}
    assert not (repro.root / "reports/runs").exists()


def test_the_nearest_version_and_the_date(repro, index):
    for name, version, day in [
        ("torch", "1.7.1", "2020-12-10"),
        ("torch", "1.5.0", "2020-04-01"),
        ("six", "1.16.0", "2021-05-05"),
    ]:
        index.add(name, version, day=day)
    repro(
        "import",
        "-",
        "--name",
        "new",
        given=b"torch 1.7 fails\n\nsix==1.16.0\n\nimport torch\ntorch.f()\n",
    )
    case = case_of(repro)
    assert case["base"]["packages"] == {"torch": "1.7.1"}
    assert case["base"]["as_of"] == "2021-05-06"
    assert case["constraints"] == {"six": "1.16.0"}
    assert "nearest to torch 1.7" in case["differs_from_report"][0]


def test_a_mac_report_that_names_a_version_which_the_index_lacks(repro, index):
    index.add("torch", "1.7.1", tag="py3-none-macosx_11_0_x86_64")
    report = b"macOS 14, Python 3.12, torch 1.7.0\n\nimport torch\ntorch.f()\n\nKeyError: 1\n"
    done = repro("import", "-", "--name", "new", given=report)
    assert done.code == 0
    assert case_of(repro)["base"]["packages"] == {"torch": "1.7.1"}


def test_offline_and_never_over_a_case(repro, index):
    index.stop()
    words = ("import", REPORTS / "torch-collect-env.md", "--name", "new")
    assert repro(*words).code == 0
    assert case_of(repro)["base"]["packages"] == {"torch": "2.0.1"}
    repro.write("cases/new/repro.py", "mine")
    assert repro(*words).code == 2
    assert (repro.root / "cases/new/repro.py").read_text() == "mine"


@pytest.mark.parametrize(
    "data",
    [b"", b"It does not work, please help", bytes(range(256)) * 9, b"KeyError: 1\n" * 200_000],
    ids=["empty", "vague", "binary", "huge"],
)
def test_what_is_unusable_writes_nothing(repro, data):
    done = repro("import", repro.write("report.txt", data), "--name", "new")
    assert done.code == 2
    assert "report.txt" in done.err
    assert not (repro.root / "cases").exists()


@pytest.fixture
def issues(repro, github):
    root = github.root
    issue = {
        "title": "It breaks: 'always'",
        "body": "KeyError: 'x'",
        "user": {"login": "a"},
        "created_at": "2021-03-04T05:06:07Z",
    }
    github.pages = {
        "/repos/o/r/issues/1": (200, {}, issue),
        "/repos/o/r/issues/1/comments?per_page=100": (
            200,
            {"Link": f'<{root}/two>; rel="next"'},
            [{"user": {"login": "b"}, "body": "numpy==1.0"}],
        ),
        "/two": (200, {}, [{"user": {"login": "a"}, "body": "I have numpy 1.20.1"}]),
        "/repos/o/r/issues/2": (
            403,
            {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"},
            {},
        ),
    }
    repro.env["GITHUB_TOKEN"] = "t0ken"
    return root, github.tokens


def test_a_github_issue(repro, issues):
    root, seen = issues
    done = repro("import", f"{root}/o/r/issues/1", "--name", "new", "--json", "--offline")
    assert done.json["packages"] == {"numpy": "1.20.1"}
    assert seen == ["Bearer t0ken"] * 3
    assert case_of(repro)["title"] == "It breaks: 'always'"
    assert case_of(repro)["base"]["as_of"] == "2021-03-04"
    limited, absent = (
        repro("import", f"{root}/o/r/issues/{number}", "--name", "other") for number in (2, 3)
    )
    assert "rate limit" in limited.err
    assert "01:00 UTC" in limited.err
    assert absent.code == 2


def test_the_token_goes_to_no_other_host(repro, issues):
    root, seen = issues
    del repro.env["GITHUB_API_URL"]
    assert repro("import", f"{root}/repos/o/r/issues/1", "--name", "new", "--offline").code == 0
    assert seen == [None] * 3


def test_a_transferred_issue_has_its_comments_at_the_new_address(repro, github):
    _, comments = github.add_issue("It breaks", "KeyError: 'x'", repository="new/home")
    comments.append({"user": {"login": "reporter"}, "body": "I have numpy 1.20.1"})
    moved = {"Location": f"{github.root}/repos/new/home/issues/1"}
    github.pages["/repos/old/home/issues/7"] = (301, moved, {})
    address = f"{github.root}/old/home/issues/7"
    done = repro("import", address, "--name", "new", "--json", "--offline")
    assert done.json["packages"] == {"numpy": "1.20.1"}
