"""A real Dask scheduler and two worker processes on loopback, each with a store of its own."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.needs import need_program, need_wine
from support.project import eventually

distributed = pytest.importorskip("distributed")


@pytest.fixture
def start_cluster(repro, tmp_path):
    processes = []

    def dask(*words, env):
        command = [
            sys.executable,
            "-m",
            "dask",
            *map(str, words),
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL)
        )
        return processes[-1]

    def start(*settings, protocol="tcp"):
        file = tmp_path / "scheduler.json"
        dask(
            "scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--protocol",
            protocol,
            "--scheduler-file",
            file,
            env=repro.env,
        )
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        stores = [tmp_path / f"store{number}" for number in range(len(settings))]
        workers = [
            dask(
                "worker",
                address,
                "--nthreads",
                "1",
                "--no-nanny",
                env=repro.env | {"REPRO_CACHE": str(store)} | own,
            )
            for store, own in zip(stores, settings, strict=True)
        ]
        eventually(lambda: len(workers_of(address)) == len(workers))
        return SimpleNamespace(address=address, workers=workers, stores=stores)

    def workers_of(address):
        code = f"import distributed; print(*distributed.Client({address!r}).nthreads())"
        return subprocess.run(
            [sys.executable, "-c", code], env=repro.env, capture_output=True, timeout=60
        ).stdout.split()

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_verdicts_equal_a_local_runs_and_a_killed_worker_loses_nothing(repro, index, start_cluster):
    for number in range(3):
        index.add("lib", f"1.{number}")
    script = "import helper, lib, time\nprint('on', lib.VERSION); time.sleep(0.7)\nassert lib.VERSION != '1.1'"
    repro.case(
        script,
        base={"python": sys.executable},
        matrix=[{"packages": {"lib": "1.0..1.2"}, "env": {"N": ["1", "2"]}}, {"cuda": "99.0"}],
    )
    repro.write("cases/bug/helper.py", "")
    local, cluster = repro.run().cells, start_cluster({}, {})
    process = repro.start("run", "--json", "--scheduler", cluster.address)
    eventually(lambda: list(cluster.stores[0].glob("sessions/*/*/probe/script.began")))
    cluster.workers[0].kill()
    done = repro.finish(process)
    assert [(c["axes"], c["verdict"], c["lock"]) for c in done.cells] == [
        (c["axes"], c["verdict"], c["lock"]) for c in local
    ]
    assert "lost a cell" in done.err and done.err.count("/7]") == 7
    assert repro.log(done.cells[0]) == "on 1.0\n" and len(list(repro.last_run.glob("locks/*"))) == 3
    assert "no worker can run it" in done.cells[-1]["reason"]
    assert all(
        cell["carried_from"]
        for cell in repro.run("--changed", "--scheduler", cluster.address).cells[:6]
    )


def test_cells_go_to_workers_that_can_run_them_over_tls(repro, start_cluster, store, tmp_path):
    need_wine()
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=repro",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run([need_program("openssl"), *make], check=True, capture_output=True)
    prefix = "DASK_DISTRIBUTED__COMM__"
    repro.env |= {f"{prefix}REQUIRE_ENCRYPTION": "True", f"{prefix}TLS__CA_FILE": str(certificate)}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        repro.env |= {
            f"{prefix}TLS__{role}__CERT": str(certificate),
            f"{prefix}TLS__{role}__KEY": str(key),
        }
    cluster = start_cluster({"REPRO_WINE": "/none"}, {"REPRO_CACHE": str(store)}, protocol="tls")
    repro.case(base={"platform": "windows", "python": "3.8"}, matrix=[{"env": {"N": ["1", "2"]}}])
    assert cluster.address.startswith("tls://")
    assert repro.run("--scheduler", cluster.address).verdicts == ["pass", "pass"]
