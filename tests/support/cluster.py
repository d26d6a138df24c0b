"""A real Dask scheduler and workers on loopback, each with a store of its own."""

import json
import subprocess
import sys

from support.project import eventually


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

    def tasks_done(self):
        count = "lambda dask_worker: dask_worker.state.executed_count"
        return sum(map(int, self._ask(f"run({count}).values()")))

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
        return len(self._ask("nthreads()"))

    def _ask(self, call):
        # A client in another process gets the TLS settings from the project's variables.
        code = f"import distributed; print(*distributed.Client({self.address!r}).{call})"
        command = [sys.executable, "-c", code]
        done = subprocess.run(command, env=self._repro.env, capture_output=True, timeout=60)
        return done.stdout.split()
