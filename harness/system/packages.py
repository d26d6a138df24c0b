"""Installing system programs. Only `repro doctor --install` calls this: nothing else touches the system."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

_MANAGERS = {
    "apt-get": ("install -y --no-install-recommends", {"wine": "wine wine64"}),
    "dnf": ("install -y", {}),
    "zypper": ("--non-interactive install", {}),
    "pacman": ("-S --noconfirm --needed", {}),
}


def install_commands(programs: Sequence[str]) -> list[list[str]]:
    """Empty where no package manager is known."""
    sudo = ["sudo"] if hasattr(os, "geteuid") and os.geteuid() and shutil.which("sudo") else []
    for manager, (words, names) in _MANAGERS.items():
        if shutil.which(manager):
            packages = [
                package for program in programs for package in names.get(program, program).split()
            ]
            install = [
                *sudo,
                "env",
                "DEBIAN_FRONTEND=noninteractive",
                manager,
                *words.split(),
                *packages,
            ]
            return [[*sudo, manager, "update"], install] if manager == "apt-get" else [install]
    return []


def install_line(packages: tuple[str, ...]) -> str:
    """A shell line for an image's own package manager. The case's schema lets no shell character into a name."""
    names = " ".join(packages)
    apt = f"apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {names}"
    other = f"$(command -v dnf || command -v microdnf || command -v yum || command -v zypper) install -y {names}"
    return f"if command -v apt-get; then {apt}; else {other}; fi"
