"""A real Dask scheduler and two worker processes on loopback, each with a store of its own."""

import json
import subprocess
import sys

import pytest

from support.needs import need_wine
from support.project import eventually
from support.tls import make_certificate

distributed = pytest.importorskip("distributed")


class Cluster:
    """Dask's processes, started by its own command."""

    def __init__(self, repro, folder):
        self.address = None
        self.workers = []
        self.stores = []
        self._repro = repro
        self._folder = folder
        self._processes = []

    def start(self, *worker_variables, protocol="tcp"):
        """Start a scheduler, and a worker for each set of environment variables."""
        self._start_scheduler(protocol)
        for variables in worker_variables:
            self._start_worker(variables)
        eventually(lambda: self._count_workers() == len(self.workers))

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start_scheduler(self, protocol):
        file = self._folder / "scheduler.json"
        free_ports = ["--port", "0", "--dashboard-address", "127.0.0.1:0"]
        self._dask(["scheduler", *free_ports, "--protocol", protocol, "--scheduler-file", file])
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start_worker(self, variables):
        store = self._folder / f"store{len(self.stores)}"
        self.stores.append(store)
        words = ["worker", self.address, "--nthreads", "1", "--no-nanny"]
        self.workers.append(self._dask(words, {"REPRO_CACHE": str(store)} | variables))

    def _dask(self, words, variables=None):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        env = self._repro.env | (variables or {})
        process = subprocess.Popen(command, cwd=self._folder, env=env, stderr=subprocess.DEVNULL)
        self._processes.append(process)
        return process

    def _count_workers(self):
        # A client in another process gets the TLS settings from the project's variables.
        code = f"import distributed; print(*distributed.Client({self.address!r}).nthreads())"
        command = [sys.executable, "-c", code]
        done = subprocess.run(command, env=self._repro.env, capture_output=True, timeout=60)
        return len(done.stdout.split())


@pytest.fixture
def cluster(repro, tmp_path):
    cluster = Cluster(repro, tmp_path)
    yield cluster
    cluster.stop()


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
