import hashlib
import os
from pathlib import Path

import pytest

from harness.system.files import near, read_inside, sha256_of, write_atomically, write_tree

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


def test_a_file_is_read_up_to_the_limit(tmp_path):
    write_tree(tmp_path, {"logs/a.log": b"abcdef"})
    assert read_inside(tmp_path, "logs/a.log") == b"abcdef"
    assert read_inside(tmp_path, "logs/a.log", limit=2) == b"ab"


@pytest.mark.parametrize("name", ["missing", "logs", "../run-2/a.log"])
def test_only_a_file_inside_the_folder_is_read(tmp_path, name):
    write_tree(tmp_path, {"run/logs/a.log": b"mine", "run-2/a.log": b"other"})
    assert read_inside(tmp_path / "run", name) == b""


@posix_only
def test_a_link_is_followed_only_within_the_folder(tmp_path):
    write_tree(tmp_path, {"run/a": b"inside", "b": b"outside"})
    folder = tmp_path / "run"
    (folder / "to-a").symlink_to("a")
    (folder / "to-b").symlink_to("../b")
    assert read_inside(folder, "to-a") == b"inside"
    assert read_inside(folder, "to-b") == b""


@posix_only
def test_a_named_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert read_inside(tmp_path, "pipe") == b""


def test_an_atomic_write_replaces_the_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "new" / "run.json"
    write_atomically(path, b"first")
    write_atomically(path, b"second")
    assert path.read_bytes() == b"second"
    assert os.listdir(path.parent) == ["run.json"]


def test_a_failed_atomic_write_names_the_file_and_cleans_up(tmp_path):
    path = tmp_path / "taken"
    path.mkdir()
    with pytest.raises(OSError) as raised:
        write_atomically(path, b"data")
    assert raised.value.filename == str(path)
    assert os.listdir(tmp_path) == ["taken"]


@posix_only
def test_a_tree_is_not_written_through_a_link(tmp_path):
    write_tree(tmp_path, {"elsewhere/a": b"kept", "work/other": b""})
    (tmp_path / "work/data").symlink_to(tmp_path / "elsewhere")
    write_tree(tmp_path / "work", {"data/a": b"new"})
    assert (tmp_path / "work/data/a").read_bytes() == b"new"
    assert (tmp_path / "elsewhere/a").read_bytes() == b"kept"


@posix_only
def test_only_the_named_files_become_executable(tmp_path):
    write_tree(tmp_path, {"run.sh": b"", "data": b""}, executables={"run.sh"})
    assert os.access(tmp_path / "run.sh", os.X_OK)
    assert not os.access(tmp_path / "data", os.X_OK)


def test_the_hash_of_a_file_of_several_chunks(tmp_path):
    data = b"abc" * 2**20
    write_tree(tmp_path, {"big": data})
    assert sha256_of(tmp_path / "big") == hashlib.sha256(data).hexdigest()


def test_only_a_path_below_the_current_folder_is_shortened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert near(tmp_path / "cases/bug") == Path("cases/bug")
    assert near(tmp_path.parent) == tmp_path.parent
