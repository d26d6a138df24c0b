"""Compiles source files, and runs none of them. Keeps to Python 3.6.

Usage: compile_files.py TIME KNOWN, with each source and then its target on stdin, NUL-separated.

A source that warns or fails gets an empty target: it is compiled by each attempt, so that all
attempts see the same. A target's time is TIME plus its size.

KNOWN is a folder of links to earlier targets, named by the hashes of their sources. Releases of a
package have many files in common, and each is compiled once.

Importing py_compile would take longer than most calls' work.
"""

import gc
import marshal
import os
import sys
import warnings
from _blake2 import blake2b  # hashlib would load OpenSSL
from _frozen_importlib_external import MAGIC_NUMBER

SEAL_SECONDS = int(sys.argv[1])
KNOWN = sys.argv[2]
FLAGS = bytes(4) if sys.version_info >= (3, 7) else b""  # which Python 3.6 lacks


def header_field(number):
    return (number & 0xFFFFFFFF).to_bytes(4, "little")


def header_of(source):
    """That of a .pyc file which is checked by its source's time and size (PEP 552)."""
    stat = os.stat(source)
    return MAGIC_NUMBER + FLAGS + header_field(int(stat.st_mtime)) + header_field(stat.st_size)


def recall(link, header):
    """The code of an earlier target, if that is still as it was written."""
    try:
        with open(link, "rb") as file:
            data = file.read()
            is_sealed = os.fstat(file.fileno()).st_mtime == SEAL_SECONDS + len(data)
    except OSError:
        return None
    return data[len(header) :] if is_sealed and data.startswith(MAGIC_NUMBER) else None


def remember(link, target):
    try:
        if os.path.islink(link):
            os.unlink(link)
        os.symlink(target, link)
    except OSError:  # another harness was quicker, or Windows allows no links
        pass


def compiled(text, source):
    try:
        return marshal.dumps(compile(text, source, "exec", dont_inherit=True))
    except Exception:
        return None


def write_sealed(target, data):
    os.makedirs(os.path.dirname(target), exist_ok=True)
    partial = "%s.%d" % (target, os.getpid())
    with open(partial, "wb") as output:
        output.write(data)
    seal = SEAL_SECONDS + len(data)
    os.utime(partial, (seal, seal))
    os.replace(partial, target)


def compile_file(source, target):
    header = header_of(source)
    with open(source, "rb") as file:
        text = file.read()
    link = KNOWN + "/" + blake2b(text, digest_size=32).hexdigest()
    # Known code names another file as its source. Python mends that when it imports the module.
    known = recall(link, header)
    code = known or compiled(text, source)
    write_sealed(target, header + code if code else b"")
    if code and not known:
        remember(link, target)


warnings.simplefilter("error")
gc.disable()
paths = os.fsdecode(sys.stdin.buffer.read()).split("\0")
for source, target in zip(paths[0::2], paths[1::2]):
    compile_file(source, target)
os._exit(0)
