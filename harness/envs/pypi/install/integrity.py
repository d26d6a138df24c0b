"""Finding edits: in an environment since it was built, and in uv's cache since it was filled."""

from __future__ import annotations

import base64
from pathlib import Path

from harness.envs.bytecode.linker import LINKED_MODULES
from harness.envs.bytecode.pyc import is_sealed
from harness.envs.environment import Environment
from harness.model.results.lock import LockedFile, digest
from harness.store.core import Store
from harness.store.integrity import STAMP, FileFacts, Snapshot
from harness.system.files import sha256_of
from harness.system.trees import sizes_and_times

_BOOKKEEPING = (STAMP, ".lock")  # the second is uv's


def take_snapshot(env: Environment) -> Snapshot:
    """Bytecode is disposable. The harness's own is left out, as long as it is untouched."""
    essential = sizes_and_times(env.path)
    for name in _BOOKKEEPING:
        essential.pop(name, None)
    disposable = {}
    for name in [name for name in essential if "__pycache__/" in name]:
        facts = essential.pop(name)
        if name.endswith(".pyc") and not is_sealed(*facts):
            disposable[name] = facts
    return Snapshot(env.path, essential, disposable)


def is_usable(env: Environment) -> bool:
    return take_snapshot(env).check(also_disposable=LINKED_MODULES)


def altered_packages(env: Environment, snapshot: Snapshot, store: Store) -> list[LockedFile]:
    """Packages whose files are not as when uv first unpacked them.

    An edit in any environment reaches uv's cache through the hard links.
    """
    return [file for file in env.lock.files if _is_altered(file, env, snapshot, store)]


def _is_altered(file: LockedFile, env: Environment, snapshot: Snapshot, store: Store) -> bool:
    site = env.site.relative_to(env.path).as_posix() + "/"
    hashes = env.record(file).hashes
    now: FileFacts = {}
    for path in hashes.keys() - env.contested.keys():
        if facts := snapshot.essential.get(site + path):
            now[path] = facts

    # Each time that uv unpacks a wheel, its METADATA gets another time.
    unpacking = snapshot.essential.get(f"{site}{env.dist_infos[file.name].name}/METADATA")
    key = digest(file.sha256, unpacking)
    first = store.recall("unpacked", key, FileFacts) or {}
    for path, facts in now.items():
        # uv copies a few files rather than link them, so another time alone proves nothing.
        if first.get(path, facts) != facts and _hash_differs(env.site / path, hashes[path]):
            return True
    if not now.keys() <= first.keys():
        store.remember("unpacked", key, now | first)
    return False


def _hash_differs(path: Path, recorded: str) -> bool:
    """`recorded` is from the wheel's RECORD, which need not have a SHA-256 to tell by."""
    algorithm, _, expected = recorded.partition("=")
    if algorithm != "sha256":
        return False
    found = base64.urlsafe_b64encode(bytes.fromhex(sha256_of(path))).decode()
    return found.rstrip("=") != expected.rstrip("=")
