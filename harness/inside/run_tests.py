"""Runs some of a project's tests against its installed copy, and prints how each ended.

    python run_tests.py ORDERS.json

`harness/workflows/compare/own_tests.py` lays the project out in `tree`, less the package's own
code, writes the orders, and reads the lines of JSON. It runs on Python 3.6 and later.
"""

import filecmp
import glob
import importlib.util
import json
import os
import re
import shutil
import sys

import pytest

LONGEST_REASON = 500


def lend(installed, place):
    """Fills a folder that holds a package's tests with the rest of the installed package."""
    if not os.path.exists(place):
        if os.name != "nt":
            os.symlink(installed, place)
        else:
            (shutil.copytree if os.path.isdir(installed) else shutil.copy)(installed, place)
    elif os.path.isdir(place) and os.path.isdir(installed):
        for name in set(os.listdir(installed)) - {"__pycache__"}:
            lend(os.path.join(installed, name), os.path.join(place, name))


def site_of(module):
    spec = importlib.util.find_spec(module)
    if spec is None:
        return None
    return os.path.dirname(next(iter(spec.submodule_search_locations or ()), spec.origin))


def foreign_file(sites, test_files):
    """A file that was imported as a part of the package, and is not the installed one."""
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        file = vars(module).get("__file__") if top in sites and module else None
        if not file or os.path.realpath(file) in test_files:
            continue
        depth = name.count(".") + 1 + os.path.basename(file).startswith("__init__.")
        installed = os.path.join(sites[top], *file.split(os.sep)[-depth:])
        is_alias = vars(module).get("__name__") != name
        if not is_alias and not (os.path.isfile(installed) and filecmp.cmp(file, installed)):
            return file
    return None


class Reporter:
    """A pytest plugin."""

    def __init__(self, orders):
        self.orders = orders
        self.results = os.fdopen(os.dup(1), "w")  # pytest captures the descriptor itself

    def say(self, **fields):
        print("\n" + self.orders["mark"] + json.dumps(fields), file=self.results, flush=True)

    def is_wanted(self, name):
        wanted = self.orders["tests"]
        is_named = name.partition("[")[0] in wanted or name.partition("::")[0] in wanted
        return is_named and name not in self.orders["done"]

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.is_wanted(item.nodeid)]

    def pytest_collectreport(self, report):
        if not report.passed:
            self.say(name=report.nodeid, ending=report.outcome, reason=reason_of(report))

    def pytest_runtest_logstart(self, nodeid):
        self.say(name=nodeid, ending="failed", reason="it crashed or hung", is_open=True)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.say(name=report.nodeid, ending=report.outcome, reason=reason_of(report))


def reason_of(report):
    if report.passed:
        return ""
    if isinstance(report.longrepr, tuple):  # a skip's place and reason
        return report.longrepr[-1]
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else str(report.longrepr).strip().rpartition("\nE ")[2]
    text = re.sub(r":\s+", ": ", text.strip(), count=1)  # NumPy's messages begin with a new line
    return text.partition("\n")[0][:LONGEST_REASON]


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        orders = json.load(file)
    sites = {module: site_of(module) for module in orders["modules"] if site_of(module)}
    os.chdir("tree")
    test_files = set(map(os.path.realpath, orders["test_files"]))

    for folder in orders["packages"]:
        parent, module = os.path.split(folder)
        for installed in glob.glob(os.path.join(glob.escape(sites[module]), "*.libs")):
            lend(installed, os.path.join(parent, os.path.basename(installed)))  # auditwheel's
        lend(os.path.join(sites[module], module), folder)
        sys.path.insert(0, os.path.abspath(parent))
    sys.path.append(os.getcwd())  # as with `python -m pytest`, but after the installed packages

    reporter = Reporter(orders)
    files = sorted({name.partition("::")[0] for name in orders["tests"]})
    options = ["-q", "--tb=short", "--rootdir=.", "--continue-on-collection-errors"]
    # The project's own options may need plugins that are not installed.
    options += ["-o", "addopts=", "-p", "no:cacheprovider"]
    # The project may make errors of warnings, and know only an older pytest.
    options += ["-W", "ignore::pytest.PytestDeprecationWarning"]
    pytest.main(options + files, plugins=[reporter])
    reporter.say(foreign_file=foreign_file(sites, test_files))


main()
