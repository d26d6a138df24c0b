"""Compiles the (source, target) pairs on stdin, and runs none of them. Keeps to Python 3.6.

A source that warns or fails gets an empty target: it is compiled by each attempt, so that all attempts see the same.
"""

import json
import os
import py_compile
import sys
import warnings

warnings.simplefilter("error")
for source, target in json.loads(sys.stdin.buffer.read().decode()):
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        py_compile.compile(source, target, doraise=True)
    except py_compile.PyCompileError:
        open(target, "wb").close()
