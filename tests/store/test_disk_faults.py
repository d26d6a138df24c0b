"""The store and the reports on a full, read-only or separate file system."""

import os
import sys

from support.needs import need, need_program
from support.project import COMMAND


def in_mounts(project, mounts, *words):
    """Run the harness in a private mount namespace, after the commands in `mounts`."""
    if sys.platform != "linux" or os.getuid() != 0:
        need("mounting needs root on Linux")
    script = f'mkdir -p "$REPRO_CACHE" && {mounts} && exec "$@"'
    in_namespace = [need_program("unshare"), "--mount", "sh", "-c", script, "sh"]
    return project.call(*in_namespace, *COMMAND, *words, timeout=300)


def test_a_store_on_another_file_system(isolated):
    done = in_mounts(isolated, 'mount -t tmpfs none "$REPRO_CACHE"', "run", "--json")
    assert done.verdicts == ["pass"]


def test_a_read_only_store(isolated):
    done = in_mounts(isolated, 'mount -t tmpfs -o ro none "$REPRO_CACHE"', "run")
    assert done.code == 3
    assert "Read-only" in done.err
    assert "REPRO_CACHE" in done.err


def test_a_full_disk(isolated, index):
    index.add("big", "1.0", files={"big/data.txt": "x" * 5_000_000})
    small_disk = 'mount -t tmpfs -o size=2m none "$REPRO_CACHE"'
    done = in_mounts(isolated, small_disk, "run", "--json", "packages.big=1.0")
    assert done.cell["verdict"] == "unbuildable"
    assert done.cell["transient"] is True
    assert "No space left" in done.cell["reason"]


def test_a_full_disk_under_the_reports(isolated):
    isolated.write("cases/bug/repro.py", "print('x' * 500_000)")
    done = in_mounts(isolated, "mkdir reports && mount -t tmpfs -o size=100k none reports", "run")
    assert done.code == 3
    assert "No space left" in done.err
