"""Runs a script one statement at a time, as a prompt would, and prints what each one did.

    python observer.py ORDERS.json [ARGUMENT]...

It goes on after an exception. `harness/intake/verify/observation.py` writes its orders, and reads
the line of JSON that it prints for each statement. It runs on Python 3.6 and later.
"""

import codeop
import json
import os
import sys
import tempfile
import traceback
import types
import warnings

LONGEST_TEXT = 4000
MOST_WARNINGS = 10


def describe(exception):
    classes = [kind.__module__ + "." + kind.__name__ for kind in type(exception).__mro__]
    message = str(exception)[:LONGEST_TEXT]
    return {"type": type(exception).__name__, "message": message, "classes": classes}


def describe_failure(exception):
    frames = traceback.extract_tb(exception.__traceback__)
    calls = [{"path": one[0], "number": one[1] or 0, "function": one[2]} for one in frames]
    own = [call for call in calls if call["path"] != __file__]
    return {"raised": describe(exception), "calls": own[::-1][:20]}


def displays_of(value, displays, namespace):
    """The first display is the prompt's own, so only its exception counts."""
    texts = {}
    for display in displays:
        try:
            parts = eval("(" + display.replace("{value}", "_") + ",)", namespace, {"_": value})
            texts[display] = " ".join(map(str, parts))[:LONGEST_TEXT]
        except Exception:
            if not texts:
                raise
    return texts


def run(step, orders, compiler, namespace):
    effect = {}
    padding = "\n" * (step["line"] - 1)  # so that tracebacks fit the file
    try:
        if step["expression"] is None:
            exec(compiler(padding + step["source"], orders["script"], "exec"), namespace)
            return effect
        source = padding + "(" + step["expression"] + "\n)"
        value = eval(compile(source, orders["script"], "eval"), namespace)
        if value is not None:
            namespace["_"] = value
            effect["fails_to_display"] = True
            effect = {"values": displays_of(value, orders["displays"], namespace)}
    except SystemExit:
        effect["exits"] = True
    except Exception as exception:
        effect.update(describe_failure(exception))
    return effect


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        orders = json.load(file)
    sys.argv[:2] = [orders["script"]]
    script = types.ModuleType("__main__")
    script.__file__ = orders["script"]
    sys.modules["observer"], sys.modules["__main__"] = sys.modules["__main__"], script

    warned = []
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_, **__: warned.append(describe(message))

    # Through the descriptor, so that the output of compiled code and of children is caught too.
    results = os.fdopen(os.dup(1), "w")
    printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    os.dup2(printed.fileno(), 1)
    encoding = sys.stdout.encoding

    compiler = codeop.Compile()  # it remembers a `from __future__ import`
    for step in orders["steps"]:
        del warned[:]
        printed.seek(0)
        printed.truncate()
        effect = run(step, orders, compiler, vars(script))
        sys.stdout.flush()
        printed.seek(0)
        effect["printed"] = printed.read(LONGEST_TEXT).decode(encoding, "replace")
        effect["warnings"] = warned[:MOST_WARNINGS]
        print("\n" + orders["mark"] + json.dumps(effect), file=results, flush=True)
        if effect.get("exits"):
            break


main()
