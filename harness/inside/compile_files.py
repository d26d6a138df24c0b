"""Compiles the NUL-separated sources and targets on stdin, and runs none of them. Keeps to Python 3.6.

A source that warns or fails gets an empty target: it is compiled by each attempt, so that all attempts see the same.
A target's time is the one argument plus its size. Importing py_compile would take longer than most calls' work.
"""

import gc
import marshal
import os
import sys
import warnings
from _frozen_importlib_external import MAGIC_NUMBER


def bytecode(source):
    """A .pyc file that is checked by its source's time and size (PEP 552)."""
    with open(source, "rb") as file:
        facts, text = os.fstat(file.fileno()), file.read()
    try:
        code = marshal.dumps(compile(text, source, "exec", dont_inherit=True))
    except Exception:
        return b""
    fields = [0] * (sys.version_info >= (3, 7)) + [int(facts.st_mtime), facts.st_size]
    return (
        MAGIC_NUMBER
        + b"".join((field & 0xFFFFFFFF).to_bytes(4, "little") for field in fields)
        + code
    )


warnings.simplefilter("error")
gc.disable()
paths = iter(os.fsdecode(sys.stdin.buffer.read()).split("\0"))
for source, target in zip(paths, paths):
    os.makedirs(os.path.dirname(target), exist_ok=True)
    partial = "%s.%d" % (target, os.getpid())
    with open(partial, "wb") as output:
        seal = int(sys.argv[1]) + output.write(bytecode(source))
    os.utime(partial, (seal, seal))
    os.replace(partial, target)
os._exit(0)
