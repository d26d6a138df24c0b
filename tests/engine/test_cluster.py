"""A real Dask scheduler and two worker processes on loopback, each with a store of its own."""

import sys

import pytest

from support.needs import need_wine
from support.project import eventually
from support.tls import make_certificate

distributed = pytest.importorskip("distributed")


def test_verdicts_equal_a_local_runs_and_a_killed_worker_loses_nothing(repro, index, cluster):
    for number in range(3):
        index.add("lib", f"1.{number}")
    script = """
        import helper, lib, time
        print('on', lib.VERSION)
        time.sleep(0.7)
        assert lib.VERSION != '1.1'
    """
    matrix = [{"packages": {"lib": "1.0..1.2"}, "env": {"N": ["1", "2"]}}, {"cuda": "99.0"}]
    repro.case(script, base={"python": sys.executable}, matrix=matrix)
    repro.write("cases/bug/helper.py", "")
    local_cells = repro.run().cells

    cluster.start({}, {})
    process = repro.start("run", "--json", "--scheduler", cluster.address)
    eventually(lambda: list(cluster.stores[0].glob("sessions/*/*/probe/script.began")))
    cluster.workers[0].kill()
    done = repro.finish(process)

    for remote, local in zip(done.cells, local_cells, strict=True):
        assert remote["axes"] == local["axes"]
        assert remote["verdict"] == local["verdict"]
        assert remote["lock"] == local["lock"]
    assert "lost a cell" in done.err
    assert done.err.count("/7]") == 7
    assert repro.log(done.cells[0]) == "on 1.0\n"
    assert len(list(repro.last_run.glob("locks/*"))) == 3
    assert "no worker can run it" in done.cells[-1]["reason"]

    again = repro.run("--changed", "--scheduler", cluster.address)
    for cell in again.cells[:6]:
        assert cell["carried_from"]


@pytest.mark.wine
def test_cells_go_to_workers_that_can_run_them_over_tls(repro, cluster, store, tmp_path):
    need_wine()
    certificate, key = make_certificate(tmp_path, "repro")
    prefix = "DASK_DISTRIBUTED__COMM__"
    repro.env[f"{prefix}REQUIRE_ENCRYPTION"] = "True"
    repro.env[f"{prefix}TLS__CA_FILE"] = str(certificate)
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        repro.env[f"{prefix}TLS__{role}__CERT"] = str(certificate)
        repro.env[f"{prefix}TLS__{role}__KEY"] = str(key)

    without_wine = {"REPRO_WINE": "/none"}
    with_wine = {"REPRO_CACHE": str(store)}
    cluster.start(without_wine, with_wine, protocol="tls")
    repro.case(base={"platform": "windows", "python": "3.8"}, matrix=[{"env": {"N": ["1", "2"]}}])
    assert cluster.address.startswith("tls://")
    assert repro.run("--scheduler", cluster.address).verdicts == ["pass", "pass"]


def test_conda_packages_and_a_file_outside_the_case_reach_a_worker(repro, channel, cluster):
    channel.add_module("toy", "1.0")
    repro.write("environment.yml", "dependencies: [python=3.11, toy]")
    repro.case("import toy", requirements="../../environment.yml")
    cluster.start({})

    cell = repro.run("--scheduler", cluster.address).cell

    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["conda"]["toy"] == "1.0=0"
