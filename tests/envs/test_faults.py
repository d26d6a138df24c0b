"""Real faults of the index, the disk and the store. None may become a fact about a cell."""

import os
import subprocess
import sys

import pytest

from support.needs import need, need_program
from support.project import COMMAND, Done, eventually


@pytest.fixture
def own(repro, index):
    repro.use_own_store()
    index.add("app", "1.0", requires=["dep"])
    index.add("dep", "1.0", "ANSWER = 42")
    repro.case(
        "import app, dep; assert dep.ANSWER == 42",
        base={"python": sys.executable, "packages": {"app": "1.0"}},
    )
    return repro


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
def test_a_lasting_fault_is_transient_and_never_cached(own, index, path, fault):
    own.env["UV_HTTP_TIMEOUT"] = "1"
    index.faults.append((path, fault, 1000))
    done = own.run()
    assert (done.code, done.cell["verdict"], done.cell["transient"]) == (3, "unbuildable", True), (
        done.cell["reason"]
    )
    index.faults.clear()
    own.env["UV_HTTP_TIMEOUT"] = "30"
    cell = own.run("--changed").cell
    assert (cell["verdict"], cell["as_of"]) == ("pass", "2020-01-02"), cell["reason"]
    assert own("diff", "--json").json["changes"] == []


@pytest.mark.parametrize(("times", "second_index"), [(1, False), (1000, False), (1000, True)])
def test_a_refused_page_never_passes_for_a_missing_package(
    own, index, make_index, times, second_index
):
    index.add("app", "0.9")  # uv would go back to this release, which needs nothing
    own.env |= {"PIP_EXTRA_INDEX_URL": make_index().url} if second_index else {}
    index.faults.append(("simple/dep", 403, times))
    cell = own.run("app=*", "as_of=2020-06-01").cell
    assert (cell["verdict"], cell["transient"]) == ("unbuildable", True) and "403" in cell["reason"]
    index.faults.clear()
    assert own.run("app=*", "as_of=2020-06-01").cell["installed"]["app"] == "1.0"


@pytest.mark.parametrize("fault", ["page", "wheel", "other wheel", "no times", "UV_OFFLINE"])
def test_a_fault_never_sends_the_solver_back_to_an_older_release(own, index, fault):
    index.add("app", "0.9")
    assert own.run("app=0.9").cell["installed"] == {"app": "0.9"}
    dep = next(file for file in index.files if file.name == "dep")
    faults = {
        "page": ("simple/dep", "notice"),
        "wheel": ("app-1.0", "notice"),
        "other wheel": ("app-1.0", "wrong"),
    }
    index.faults += [(*faults[fault], 1000)] if fault in faults else []
    dep.day, own.env["UV_OFFLINE"] = (
        "" if fault == "no times" else dep.day,
        str(int(fault == "UV_OFFLINE")),
    )
    cell = own.run("app=*", "as_of=2020-06-01").cell
    assert (cell["verdict"], cell["transient"]) == ("unbuildable", True), cell["installed"]
    index.faults.clear()
    dep.day, own.env["UV_OFFLINE"] = "2020-01-01", "0"
    cell = own.run("app=*", "as_of=2020-06-01").cell
    assert (cell["verdict"], cell["installed"]) == ("pass", {"app": "1.0", "dep": "1.0"}), cell[
        "reason"
    ]


@pytest.mark.parametrize("kind", ["uv", "pip", "source"])
def test_a_wrong_hash_on_a_page_is_not_kept(own, index, kind):
    (index.add_source if kind == "source" else index.add)("more", "1.0")
    words = ("packages.more=1.0", "installer=pip" if kind == "pip" else "installer=uv")
    index.files[-1].listed_hash = "0" * 64
    cell = own.run(*words).cell
    assert cell["transient"] and "hash" in cell["reason"].lower()
    index.files[-1].listed_hash = None
    cell = own.run(*words).cell
    assert cell["verdict"] == "pass", cell["reason"]


def test_latest_and_ranges_work_offline_and_say_so(own, index):
    assert own.run("app=latest,0.1..2.0").verdicts == ["pass", "pass"]
    index.stop()
    done = own.run("app=latest,0.1..2.0")
    assert (
        done.verdicts == ["pass", "pass"] and "may have newer releases" in done.cells[0]["notes"][0]
    )
    assert "may have newer releases" in done.err


@pytest.mark.parametrize("name", ["__init__.py", "answer.txt"])
def test_an_edit_is_not_built_into_the_next_environment(own, index, name):
    index.add("dep", "2.0", "ANSWER = 42", files={"dep/answer.txt": "42"})
    index.add("other", "1.0")
    own.write(
        "cases/bug/repro.py",
        "import dep\nassert str(dep.ANSWER) in open(dep.__path__[0] + '/answer.txt')",
    )
    assert own.run().verdicts == ["pass"]
    (path,) = own.store.glob(f"envs/*/**/dep/{name}")
    path.write_text(path.read_text().replace("42", "43"))
    assert own.run("packages.other=1.0").verdicts == ["pass"]


def test_a_file_that_uv_copies_is_not_taken_for_an_edit(own, index):
    index.add(
        "dep", "2.0", "ANSWER = 42", files={"dep/_vendor/six-1.0.dist-info/RECORD": "six.py,,"}
    )
    index.add("other", "1.0")
    done = own.run("packages.other=null,1.0", "-j", "1")
    assert done.verdicts == ["pass", "pass"] and "changed" not in done.err


@pytest.mark.parametrize("how", ["in place", "replaced"])
def test_damaged_bytecode_is_never_run(own, index, how):
    index.add("other", "1.0")
    own.run()
    (path,) = own.store.glob("envs/*/**/dep/__pycache__/*.pyc")
    cut = path.read_bytes()[:30]
    if how == "replaced":
        path.unlink()
    path.write_bytes(cut)
    assert own.run("packages.other=null,1.0").verdicts == ["pass", "pass"]
    assert path.stat().st_size > 30


def test_a_passing_fault_is_retried(own, index):
    index.faults += [("simple/app", 429, 2), ("simple/dep", 503, 1), ("files/app", 502, 1)]
    assert own.run().verdicts == ["pass"]


def test_existing_environments_work_offline(own, index):
    assert own.run("as_of=release,today").verdicts == ["pass", "pass"]
    index.requests.clear()
    assert own.run().verdicts == ["pass"] and index.requests == []
    index.stop()
    dated, today = own.run("as_of=release,today").cells
    assert (dated["verdict"], today["verdict"]) == ("pass", "pass") and "out of reach" in today[
        "notes"
    ][0]


def test_an_index_with_no_upload_times(own, index):
    index.has_times = False
    released, dated = own.run("as_of=release,2020-06-01").cells
    assert released["verdict"] == "pass" and "no upload times" in released["notes"][0]
    assert (dated["verdict"], dated["transient"]) == (
        "unbuildable",
        True,
    ) and "no upload times" in dated["reason"]


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_credentials_reach_no_log_lock_or_report(own, make_index, installer):
    private = make_index(login="me:hunter2")
    private.add("inhouse", "1.0")
    own.env["UV_INDEX"] = private.url.replace("://", "://me:hunter2@")
    done = own.run("packages.inhouse=1.0,2.0", f"installer={installer}")
    assert done.verdicts == ["pass", "unbuildable"], done.cells[0]["reason"]
    private.faults.append(("", 500, 1000))
    failed = own.run("packages.inhouse=*")
    own("report", "--format", "html")
    files = [
        path
        for folder in (own.root / "reports", own.store / "memory")
        for path in folder.glob("**/*")
        if path.is_file()
    ]
    assert (
        failed.cell["transient"] and "hunter2" not in done.out + done.err + failed.out + failed.err
    )
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("damage", ["edit", "delete", "add", "unfinished"])
def test_a_damaged_environment_is_rebuilt(own, damage):
    own.run()
    (module,) = own.store.glob("envs/*/**/dep/__init__.py")
    if damage == "delete":
        module.unlink()
    elif damage == "add":
        (module.parent.parent / "sitecustomize.py").write_text("import os; os._exit(5)")
    else:
        module.write_text(module.read_text().replace("42", "43" if damage == "edit" else "4300"))
        if damage == "unfinished":
            next(own.store.glob("envs/*.ready")).unlink()
    assert own.run().verdicts == ["pass"]


def in_mounts(project, mounts, *words):
    need(None if sys.platform == "linux" and os.getuid() == 0 else "mounting needs root on Linux")
    script = f'mkdir -p "$REPRO_CACHE" && {mounts} && exec "$@"'
    command = [need_program("unshare"), "--mount", "sh", "-c", script, "sh", *COMMAND, *words]
    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True, timeout=300
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Done(done.returncode, done.stdout, done.stderr)


def test_a_store_on_another_file_system(own):
    assert in_mounts(own, 'mount -t tmpfs none "$REPRO_CACHE"', "run", "--json").verdicts == [
        "pass"
    ]


def test_a_read_only_store(own):
    done = in_mounts(own, 'mount -t tmpfs -o ro none "$REPRO_CACHE"', "run")
    assert done.code == 3 and "Read-only" in done.err and "REPRO_CACHE" in done.err


def test_a_full_disk(own, index):
    index.add("big", "1.0", files={"big/data.txt": "x" * 5_000_000})
    done = in_mounts(
        own, 'mount -t tmpfs -o size=2m none "$REPRO_CACHE"', "run", "--json", "packages.big=1.0"
    )
    assert (done.cell["verdict"], done.cell["transient"]) == ("unbuildable", True)
    assert "No space left" in done.cell["reason"]


def test_a_full_disk_under_the_reports(own):
    own.write("cases/bug/repro.py", "print('x' * 500_000)")
    done = in_mounts(own, "mkdir reports && mount -t tmpfs -o size=100k none reports", "run")
    assert done.code == 3 and "No space left" in done.err


def test_a_run_that_does_not_fit_the_limit_still_finishes(own, index):
    for number in range(9):
        index.add("big", f"1.{number}", files={"big/data.txt": str(number) * 1_000_000})
    own.env["REPRO_CACHE_LIMIT"] = "2MB"
    assert own.run("packages.big=1.0..1.8", "-j", "1").verdicts == ["pass"] * 9
    assert own("cache", "info", "--json").json["kinds"]["envs"]["count"] <= 3
    assert len(list(own.store.glob("uv/**/data.txt"))) <= 4


def test_several_harnesses_build_each_environment_once(own, index):
    for number in range(4):
        index.add("other", f"1.{number}")
    done = [
        own.finish(process)
        for process in [own.start("run", "--json", "packages.other=1.0..1.3") for _ in range(3)]
    ]
    assert [one.verdicts for one in done] == [["pass"] * 4] * 3
    assert sum(one.err.count("installing") for one in done) == 4
    assert len({one.json["id"] for one in done}) == 3


def test_prune_removes_nothing_that_is_in_use(own):
    script = "import os, time\nopen('waiting', 'w').close()\nwhile os.path.exists('waiting'): time.sleep(0.05)\nimport dep"
    own.write("cases/bug/repro.py", script)
    process = own.start("run", "--json")
    eventually(lambda: list(own.store.glob("sessions/*/*/work/waiting")))
    assert own("cache", "prune", "--all", "--json").json["in_use"] > 0
    next(own.store.glob("sessions/*/*/work/waiting")).unlink()
    assert own.finish(process).verdicts == ["pass"]
    own("cache", "prune", "--all")
    assert own("cache", "info", "--json").json["bytes"] == 0
