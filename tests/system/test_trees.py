import os

import pytest

from harness.system import trees
from harness.system.files import write_tree

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "tree"
    write_tree(folder, {"a": b"1", "sub/b": b"22", "sub/deep/c": b"333"})
    return folder


def names_in(folder, skip=()):
    return sorted(entry.name for entry in trees.walk_files(folder, skip))


def test_a_walk_finds_every_file_outside_the_skipped_folders(tree):
    assert names_in(tree) == ["a", "b", "c"]
    assert names_in(tree, skip={"deep"}) == ["a", "b"]
    assert names_in(tree / "missing") == []


def test_sizes_and_times_are_listed_by_relative_path(tree):
    found = trees.sizes_and_times(tree)
    modified = (tree / "sub/b").stat().st_mtime_ns
    assert found.keys() == {"a", "sub/b", "sub/deep/c"}
    assert found["sub/b"] == (2, modified)


@posix_only
def test_hard_links_to_one_file_count_once(tree):
    os.link(tree / "sub/b", tree / "again")
    assert trees.tree_size(tree) == 6


def test_a_folder_without_rights_is_removed(tree):
    (tree / "sub/deep").chmod(0)
    trees.remove_tree(tree)
    assert not tree.exists()


@posix_only
def test_removing_frees_the_files_at_once_and_follows_no_link(tree, tmp_path):
    write_tree(tmp_path, {"outside/kept": b""})
    (tree / "link").symlink_to(tmp_path / "outside")
    thread = trees.start_removing(tree)
    assert not (tree / "sub/deep/c").exists()
    thread.join()
    assert not tree.exists()
    assert (tmp_path / "outside/kept").exists()


def test_linking_replaces_a_file_only_when_asked(tree, tmp_path):
    target = tmp_path / "target"
    write_tree(target, {"a": b"mine"})

    trees.link_files(tree, ["a", "sub/b"], target)
    assert (target / "sub/b").samefile(tree / "sub/b")
    assert (target / "a").read_bytes() == b"mine"

    trees.link_files(tree, ["a"], target, replace=True)
    assert (target / "a").samefile(tree / "a")
