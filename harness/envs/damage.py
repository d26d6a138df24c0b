"""Finding what was changed in an environment since it was built, by the sizes and times of its files."""

from __future__ import annotations

import base64
import hashlib
import os
from pathlib import Path

from harness.envs.bytecode import MARKER, is_sealed
from harness.envs.environment import Environment
from harness.envs.store import Store
from harness.model.lock import digest
from harness.system.files import read_inside, sha256_of, write_atomically
from harness.system.trees import sizes_and_times

_STAMP = "repro.stamp"
Facts = dict[str, tuple[int, int]]


def _is_as_recorded(path: Path, recorded: str) -> bool:
    """True also where the wheel's RECORD has no SHA-256 to tell by."""
    found = base64.urlsafe_b64encode(bytes.fromhex(sha256_of(path))).decode()
    return not recorded.startswith("sha256=") or recorded.rstrip("=") == f"sha256={found}".rstrip(
        "="
    )


class Survey:
    """One walk over an environment. `bytecode` holds only what is not the harness's own, untouched."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self.files = sizes_and_times(env.path)
        cached = {
            name: self.files.pop(name)
            for name in [name for name in self.files if "__pycache__/" in name]
        }
        self.bytecode = {
            name: one
            for name, one in cached.items()
            if name.endswith(".pyc") and not is_sealed(*one)
        }
        for name in (_STAMP, ".lock"):
            self.files.pop(name, None)

    def _fingerprint(self, facts: Facts) -> bytes:
        """An environment names its own place, so a moved one counts as changed."""
        place = str(self._env.path)
        lines = sorted([f"{place}/{name} {size} {time}" for name, (size, time) in facts.items()])
        return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest().encode()

    def stamp(self) -> None:
        write_atomically(
            self._env.path / _STAMP, b" ".join(map(self._fingerprint, (self.files, self.bytecode)))
        )

    def check(self) -> bool:
        """Whether the environment can be used. Bytecode that was changed is simply removed."""
        files, _, bytecode = read_inside(self._env.path, _STAMP).partition(b" ")
        if files != self._fingerprint(self.files):
            return False
        if bytecode != self._fingerprint(self.bytecode):
            for name in (MARKER, *self.bytecode):
                (self._env.path / name).unlink(missing_ok=True)
            self.bytecode = {}
            self.stamp()
        return True

    def altered(self, store: Store) -> list[str]:
        """Packages whose files are not as when uv first unpacked them: an edit reaches its cache through the links."""
        env, found = self._env, []
        site = f"{env.site.relative_to(env.path).as_posix()}/"
        for file in env.lock.files:
            unpacked = self.files.get(f"{site}{env.infos[file.name].name}/METADATA")
            key = digest(file.sha256, unpacked)
            hashes = env.listing(file).hashes
            now = {
                path: facts
                for path in hashes.keys() - env.shared.keys()
                if (facts := self.files.get(site + path))
            }
            first = store.recall("unpacked", key, Facts) or {}
            # uv copies a few files rather than link them, so another time alone proves nothing.
            suspects = (path for path, facts in now.items() if first.get(path, facts) != facts)
            if not all(_is_as_recorded(env.site / path, hashes[path]) for path in suspects):
                found.append(file.name)
            elif not now.keys() <= first.keys():
                store.remember("unpacked", key, now | first)
        return found
