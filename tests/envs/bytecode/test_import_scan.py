"""Reading a module's imports from its source, to compile them ahead of the first attempt."""

from harness.envs.bytecode.import_scan import imports_in


def test_foresight_reads_what_runs_as_a_module_loads():
    source = """
import a.b as c, d
from . import (e,  # one
    f as g)
from ..h import i
try:
    import j
except ImportError:
    import no1
if TYPE_CHECKING:
    import no2
def function():
    import no3
if ready:
    import k

    from l import *
class Kind:
    import no4
"""
    assert list(imports_in(source, "p.q")) == [
        "a.b",
        "d",
        "p.q",
        "p.q.e",
        "p.q.f",
        "p.h",
        "p.h.i",
        "j",
        "k",
        "l",
    ]
