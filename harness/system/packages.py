"""Installing system packages: on this machine for `repro doctor --install`, and in an image."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from harness.record import Record

_INSTALL_WORDS = {
    "apt-get": ("install", "-y", "--no-install-recommends"),
    "dnf": ("install", "-y"),
    "zypper": ("--non-interactive", "install"),
    "pacman": ("-S", "--noconfirm", "--needed"),
}


class SystemPackage(Record, frozen=True):
    """A program or library that the system's package manager installs."""

    name: str
    on_debian: tuple[str, ...] = ()  # its packages there, if they are not just `name`


def install_commands(packages: Sequence[SystemPackage]) -> list[list[str]]:
    """The commands that install these here. Empty where no package manager is known."""
    manager = next(filter(shutil.which, _INSTALL_WORDS), None)
    if not manager:
        return []
    names: list[str] = []
    for package in packages:
        if manager == "apt-get" and package.on_debian:
            names += package.on_debian
        else:
            names.append(package.name)
    sudo = _sudo()
    unattended = ["env", "DEBIAN_FRONTEND=noninteractive"]
    install = [*sudo, *unattended, manager, *_INSTALL_WORDS[manager], *names]
    if manager == "apt-get":
        return [[*sudo, manager, "update"], install]
    return [install]


def _sudo() -> list[str]:
    is_ordinary_user = hasattr(os, "geteuid") and os.geteuid() != 0
    if is_ordinary_user and shutil.which("sudo"):
        return ["sudo"]
    return []


def install_line(packages: tuple[str, ...]) -> str:
    """A shell line for an image's own package manager.

    The names need no quoting: the case's schema lets no shell character into one.
    """
    names = " ".join(packages)
    apt_install = "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"
    find_other = "command -v dnf || command -v microdnf || command -v yum || command -v zypper"
    with_apt = f"apt-get update; {apt_install} {names}"
    with_other = f"$({find_other}) install -y {names}"
    return f"if command -v apt-get; then {with_apt}; else {with_other}; fi"
