"""The probe's orders, and the journal to which all processes of an attempt append.

A record is some fields of text. NUL separates them, and ASCII's record separator ends the record.
"""

import marshal
import os
import sys

FOLDER = os.environ.pop("REPRO_PROBE")
PID = os.getpid()
# A process that replaced itself with `exec` is its own parent here.
IS_CHILD = os.environ.pop("REPRO_PROBE_PARENT", str(PID)) != str(PID)
# A library keeps a helper's errors to itself, as when it tries an import in another process.
IS_HELPER = os.environ.pop("REPRO_PROBE_HELPER", "0") == "1"
with open(FOLDER + "/orders", "rb") as orders_file:
    ORDERS = marshal.load(orders_file)

MOST_CHARACTERS = 100000
MOST_RECORDS = 1000  # of one process
APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)

written = set()


def append(name, text, open_=os.open, write=os.write, close=os.close):
    """Opens the file each time, so that a script which closes every descriptor loses nothing.

    The defaults hold the real functions, which a script may replace and the shutdown takes away.
    """
    try:
        file = open_(FOLDER + "/" + name, APPEND, 0o644)
        write(file, text.encode("utf-8", "backslashreplace"))
        close(file)
    except Exception:
        pass


def add(*fields):
    """Appends a record, unless this process has written the same one."""
    if IS_HELPER:
        return
    safe = [field.replace("\0", "\\x00").replace("\x1e", "\\x1e") for field in fields]
    record = "\0".join(safe) + "\x1e"
    if hash(record) not in written and len(written) < MOST_RECORDS:
        written.add(hash(record))
        append("journal", record)


def in_child(getpid=os.getpid):
    return IS_CHILD or getpid() != PID


def text_of(value):
    try:
        return str(value)[:MOST_CHARACTERS]
    except BaseException:
        return ""


def describe(kind, text):
    """The three fields of an exception or a warning: its class, its text, and all its classes."""
    names = [qualified_name(base) for base in kind.__mro__[:-1]]  # all but `object`
    names += [name for name in ORDERS["classes"] if name not in names and is_alias(name, kind)]
    return [kind.__name__, text, " ".join(names)]


def qualified_name(kind):
    module = getattr(kind, "__module__", "builtins")
    if module in ("builtins", "__main__"):
        return kind.__name__
    return "%s.%s" % (module, kind.__name__)


def is_alias(name, kind, modules=sys.modules):
    """Whether a name such as `socket.timeout` or `np.AxisError` stands for a class or its base.

    Only dictionaries are read: getting a module's attribute could import something.
    """
    homes = ["__main__"] + [getattr(base, "__module__", "") for base in kind.__mro__]
    scopes = [modules] + [namespace_of(modules.get(home)) for home in homes]
    for scope in scopes:
        found = None
        for part in name.split("."):
            found = scope.get(part)
            scope = namespace_of(found)
        if any(found is base for base in kind.__mro__[:-1]):
            return True
    return False


def namespace_of(value):
    if isinstance(value, type):
        return value.__dict__
    try:
        return object.__getattribute__(value, "__dict__")  # a lazy module stays unloaded
    except Exception:
        return {}
