"""Calls one hook of a source tree's build back end (PEP 517). Keeps to Python 3.6.

Usage: build_hook.py requires|wheel OUT BACKEND [BACKEND_PATH...]
"""

import importlib
import importlib.util
import itertools
import json
import os
import sys
import tempfile

import cython_cache

step, out, name = sys.argv[1:4]
backend_paths = [os.path.abspath(path) for path in sys.argv[4:]]
sys.path[:1] = backend_paths  # in place of this file's folder

# Back ends compile in a temporary folder, whose name ends up in every key of the caches.
tempfile._get_candidate_names = lambda: ("build%d" % number for number in itertools.count())

# setuptools.build_meta:__legacy__
module, _, attributes = name.partition(":")
backend = importlib.import_module(module)
for attribute in attributes.split("."):
    if attribute:
        backend = getattr(backend, attribute)

if "setuptools" in sys.modules and importlib.util.find_spec("Cython"):
    cython_cache.watch_cythonize()

if step == "wheel":
    backend.build_wheel(out)
else:
    needed = []
    if hasattr(backend, "get_requires_for_build_wheel"):  # the hook is optional
        needed = backend.get_requires_for_build_wheel()
    with open(os.path.join(out, "requires.json"), "w") as file:
        json.dump(list(needed), file)
