"""Calls one hook of a source tree's build back end (PEP 517). Keeps to Python 3.6.

Usage: build_hook.py requires|wheel OUT BACKEND [BACKEND_PATH...]
"""

import importlib
import json
import os
import sys

step, out, name = sys.argv[1:4]
sys.path[:1] = [os.path.abspath(path) for path in sys.argv[4:]]
module, _, attributes = name.partition(":")
backend = importlib.import_module(module)
for attribute in filter(None, attributes.split(".")):
    backend = getattr(backend, attribute)
if step == "wheel":
    backend.build_wheel(out)
else:
    needed = getattr(backend, "get_requires_for_build_wheel", list)()
    with open(os.path.join(out, "requires.json"), "w") as file:
        json.dump(list(needed), file)
