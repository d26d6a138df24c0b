"""A free-threaded cell whose GIL came back on, and so did not test what it seems to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.envs.environment import Environment
from harness.model.pythons import is_free_threaded
from harness.runners.observe import Observation

# Python's own warning.
_ENABLED = re.compile(rb"\(GIL\) has been enabled to load module '(?P<module>[\w.]{1,200})'")
_CURE = "PYTHON_GIL=0 keeps it off"


def notes_on_the_gil(observations: Sequence[Observation], env: Environment) -> Iterator[str]:
    if not is_free_threaded(env.lock.interpreter.version):
        return
    for seen in observations:
        if found := _ENABLED.search(seen.log):
            module = found["module"].decode()
            owner = next(iter(env.owners([module])), "a package")
            yield f"{owner} turns the GIL back on, as it loads {module}; {_CURE}"
        elif seen.enabled_the_gil:
            yield f"an extension module turns the GIL back on; {_CURE}"
