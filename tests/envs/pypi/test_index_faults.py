"""Real faults of a package index. None may become a fact about a cell."""

import pytest


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("simple/app", 429),
        ("simple/dep", 503),
        ("files/dep", 500),
        ("files/dep", "cut"),
        ("files/dep", "wrong"),
        ("simple/app", "slow"),
        ("simple/dep", 403),
        ("simple/dep", "cut"),
        ("simple/app", "notice"),
        ("simple/dep", "notice"),
        ("files/dep", "notice"),
    ],
)
def test_a_lasting_fault_is_transient_and_never_cached(isolated, index, path, fault):
    isolated.env["UV_HTTP_TIMEOUT"] = "1"
    index.faults.append((path, fault, 1000))
    done = isolated.run()
    assert done.code == 3, done.cell["reason"]
    assert done.cell["verdict"] == "unbuildable"
    assert done.cell["transient"] is True
    index.faults.clear()
    isolated.env["UV_HTTP_TIMEOUT"] = "30"
    cell = isolated.run("--changed").cell
    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["as_of"] == "2020-01-02"
    assert isolated("diff", "--json").json["changes"] == []


@pytest.mark.parametrize(("times", "second_index"), [(1, False), (1000, False), (1000, True)])
def test_a_refused_page_never_passes_for_a_missing_package(
    isolated, index, make_index, times, second_index
):
    index.add("app", "0.9")  # uv would go back to this release, which needs nothing
    if second_index:
        isolated.env["PIP_EXTRA_INDEX_URL"] = make_index().url
    index.faults.append(("simple/dep", 403, times))
    cell = isolated.run("app=*", "as_of=2020-06-01").cell
    assert cell["verdict"] == "unbuildable"
    assert cell["transient"] is True
    assert "403" in cell["reason"]

    index.faults.clear()
    assert isolated.run("app=*", "as_of=2020-06-01").cell["installed"]["app"] == "1.0"


@pytest.mark.parametrize("fault", ["page", "wheel", "other wheel", "no times", "UV_OFFLINE"])
def test_a_fault_never_sends_the_solver_back_to_an_older_release(isolated, index, fault):
    index.add("app", "0.9")
    assert isolated.run("app=0.9").cell["installed"] == {"app": "0.9"}

    dep = next(file for file in index.files if file.name == "dep")
    isolated.env["UV_OFFLINE"] = "0"
    if fault == "page":
        index.faults.append(("simple/dep", "notice", 1000))
    elif fault == "wheel":
        index.faults.append(("app-1.0", "notice", 1000))
    elif fault == "other wheel":
        index.faults.append(("app-1.0", "wrong", 1000))
    elif fault == "no times":
        dep.day = ""
    else:
        isolated.env["UV_OFFLINE"] = "1"
    cell = isolated.run("app=*", "as_of=2020-06-01").cell
    assert cell["verdict"] == "unbuildable", cell["installed"]
    assert cell["transient"] is True

    index.faults.clear()
    dep.day = "2020-01-01"
    isolated.env["UV_OFFLINE"] = "0"
    cell = isolated.run("app=*", "as_of=2020-06-01").cell
    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["installed"] == {"app": "1.0", "dep": "1.0"}


@pytest.mark.parametrize("kind", ["uv", "pip", "source"])
def test_a_wrong_hash_on_a_page_is_not_kept(isolated, index, kind):
    if kind == "source":
        index.add_source("more", "1.0")
    else:
        index.add("more", "1.0")
    installer = "pip" if kind == "pip" else "uv"
    words = ["packages.more=1.0", f"installer={installer}"]

    index.files[-1].listed_hash = "0" * 64
    cell = isolated.run(*words).cell
    assert cell["transient"]
    assert "hash" in cell["reason"].lower()

    index.files[-1].listed_hash = None
    cell = isolated.run(*words).cell
    assert cell["verdict"] == "pass", cell["reason"]


def test_latest_and_ranges_work_offline_and_say_so(isolated, index):
    assert isolated.run("app=latest,0.1..2.0").verdicts == ["pass", "pass"]
    index.stop()
    done = isolated.run("app=latest,0.1..2.0")
    assert done.verdicts == ["pass", "pass"]
    assert "may have newer releases" in done.cells[0]["notes"][0]
    assert "may have newer releases" in done.err


@pytest.mark.fast
def test_a_passing_fault_is_retried(isolated, index):
    index.faults += [("simple/app", 429, 2), ("simple/dep", 503, 1), ("files/app", 502, 1)]
    assert isolated.run().verdicts == ["pass"]


def test_existing_environments_work_offline(isolated, index):
    assert isolated.run("as_of=release,today").verdicts == ["pass", "pass"]
    index.requests.clear()
    assert isolated.run().verdicts == ["pass"]
    assert index.requests == []
    index.stop()
    dated, today = isolated.run("as_of=release,today").cells
    assert dated["verdict"] == "pass"
    assert today["verdict"] == "pass"
    assert "out of reach" in today["notes"][0]


def test_an_index_with_no_upload_times(isolated, index):
    index.has_times = False
    released, dated = isolated.run("as_of=release,2020-06-01").cells
    assert released["verdict"] == "pass"
    assert "no upload times" in released["notes"][0]
    assert dated["verdict"] == "unbuildable"
    assert dated["transient"] is True
    assert "no upload times" in dated["reason"]


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_credentials_reach_no_log_lock_or_report(isolated, make_index, installer):
    private = make_index(login="me:hunter2")
    private.add("inhouse", "1.0")
    isolated.env["UV_INDEX"] = private.url.replace("://", "://me:hunter2@")
    done = isolated.run("packages.inhouse=1.0,2.0", f"installer={installer}")
    assert done.verdicts == ["pass", "unbuildable"], done.cells[0]["reason"]

    private.faults.append(("", 500, 1000))
    failed = isolated.run("packages.inhouse=*")
    assert failed.cell["transient"]
    assert "hunter2" not in done.out + done.err
    assert "hunter2" not in failed.out + failed.err

    isolated("report", "--format", "html")
    for folder in (isolated.root / "reports", isolated.store / "memory"):
        for path in folder.glob("**/*"):
            if path.is_file():
                assert b"hunter2" not in path.read_bytes(), path


def test_an_index_of_a_later_api_is_not_guessed_at(repro, index):
    index.add("app", "1.0")
    index.api_version = "2.0"
    repro.case(base={"packages": {"app": "1.0"}})
    cell = repro.run().cell
    assert cell["transient"]
    assert "version 2.0 of the index API" in cell["reason"]
