"""Compiles the NUL-separated sources and targets on stdin, and runs none of them. Keeps to Python 3.6.

A source that warns or fails gets an empty target: it is compiled by each attempt, so that all attempts see the same.
"""

import gc
import os
import py_compile
import sys
import warnings

warnings.simplefilter("error")
gc.disable()
paths = iter(os.fsdecode(sys.stdin.buffer.read()).split("\0"))
for source, target in zip(paths, paths):
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        py_compile.compile(source, target, doraise=True)
    except py_compile.PyCompileError:
        open(target, "wb").close()
