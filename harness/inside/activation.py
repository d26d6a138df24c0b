"""Prints the variables that activating a conda environment sets, as JSON. Keeps to Python 3.6.

Usage: python -I activation.py
The scripts are a stranger's code, so this runs as an attempt does.
"""

import glob
import json
import os
import shutil
import subprocess
import sys

SETTINGS = os.path.join(glob.escape(sys.prefix), "etc", "conda")
RESULT = os.path.abspath("variables.json")
DUMP = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
# What a shell sets of its own accord.
OF_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD", "PROMPT", "LC_CTYPE")


def after_scripts(scripts):
    """All variables, once a shell has read these scripts."""
    dump = [sys.executable, "-I", "-S", "-c", DUMP, RESULT]
    if os.name == "nt":
        with open("activate.bat", "w", encoding="oem") as batch:
            batch.writelines('@call "%s"\n' % script for script in scripts)
            batch.write("@" + subprocess.list2cmdline(dump) + "\n")
        subprocess.call(["cmd", "/c", "activate.bat"])
    else:
        import shlex

        lines = [". " + shlex.quote(script) for script in scripts]
        lines.append("exec " + " ".join(map(shlex.quote, dump)))
        subprocess.call([shutil.which("bash") or "sh", "-c", "\n".join(lines)])
    with open(RESULT) as file:
        return json.load(file)


def main():
    for name in ("PYTHONPATH", "REPRO_PROBE"):  # the probe's, which a script must not build on
        os.environ.pop(name, None)
    before = after_scripts([])
    for path in sorted(glob.glob(os.path.join(SETTINGS, "env_vars.d", "*.json"))):
        with open(path, encoding="utf-8") as file:
            os.environ.update(json.load(file))
    ending = "*.bat" if os.name == "nt" else "*.sh"
    os.remove(RESULT)
    after = after_scripts(sorted(glob.glob(os.path.join(SETTINGS, "activate.d", ending))))
    changed = {
        name: value
        for name, value in after.items()
        if before.get(name) != value and name not in OF_THE_SHELL
    }
    print("\n" + json.dumps(changed))


main()
