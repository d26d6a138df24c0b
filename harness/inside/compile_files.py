"""Compiles source files, and runs none of them. Keeps to Python 3.6.

Usage: compile_files.py TIME, with each source and then its target on stdin, NUL-separated.

A source that warns or fails gets an empty target: it is compiled by each attempt, so that all
attempts see the same. A target's time is TIME plus its size.

Importing py_compile would take longer than most calls' work.
"""

import gc
import marshal
import os
import sys
import warnings
from _frozen_importlib_external import MAGIC_NUMBER


def header_field(number):
    return (number & 0xFFFFFFFF).to_bytes(4, "little")


def bytecode(source):
    """A .pyc file that is checked by its source's time and size (PEP 552)."""
    with open(source, "rb") as file:
        stat = os.fstat(file.fileno())
        text = file.read()
    try:
        code = marshal.dumps(compile(text, source, "exec", dont_inherit=True))
    except Exception:
        return b""
    header = MAGIC_NUMBER
    if sys.version_info >= (3, 7):
        header += header_field(0)  # the flags, which Python 3.6 lacks
    header += header_field(int(stat.st_mtime))
    header += header_field(stat.st_size)
    return header + code


def compile_file(source, target):
    os.makedirs(os.path.dirname(target), exist_ok=True)
    partial = "%s.%d" % (target, os.getpid())
    with open(partial, "wb") as output:
        size = output.write(bytecode(source))
    seal = int(sys.argv[1]) + size
    os.utime(partial, (seal, seal))
    os.replace(partial, target)


warnings.simplefilter("error")
gc.disable()
paths = os.fsdecode(sys.stdin.buffer.read()).split("\0")
for source, target in zip(paths[0::2], paths[1::2]):
    compile_file(source, target)
os._exit(0)
