"""Telling what a library does for itself from what the script does."""

import sys

LIBRARY_FOLDERS = (sys.prefix, sys.base_prefix)
# These act for the script.
TEST_RUNNERS = ("_pytest", "unittest")


def package_of(frame):
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_called_by_library(plumbing):
    """`plumbing` names the modules that only pass a call on."""
    frame = sys._getframe()
    while frame.f_back and package_of(frame) in ("_repro_probe", *plumbing):
        frame = frame.f_back
    if package_of(frame) in ("__main__", *TEST_RUNNERS):
        return False
    return str(frame.f_globals.get("__file__")).startswith(LIBRARY_FOLDERS)


def packages_on_stack():
    """The top-level modules of the calls under way, up to the script's outermost one."""
    found, below_script = set(), None
    frame = sys._getframe()
    while frame:
        found.add(package_of(frame))
        if package_of(frame) == "__main__":
            below_script = set(found)
        frame = frame.f_back
    return sorted((below_script or found) - {"_repro_probe"})
