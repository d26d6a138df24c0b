"""A warning is seen whatever Python's filters do with it, and the script notices nothing."""

import pytest

from support.needs import axes_of
from support.verdicts import Row, check_table

LIBRARY = """
import warnings
def old():
    warnings.warn('old is going away', DeprecationWarning)
def silenced():
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        old()
def caught():
    with warnings.catch_warnings(record=True):
        warnings.simplefilter('always')
        old()
def other_silenced():
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', FutureWarning)
        old()
"""
SYMPTOM = {"warning": "DeprecationWarning", "message": "going away"}
EVERYWHERE = {
    "hidden": Row("fail", "import lib; lib.old()", says="DeprecationWarning: old is going away"),
    "absent": Row("pass", "import lib"),
}
ON_LINUX = {
    "base_class": Row("fail", "import lib; lib.old()", {"symptom": {"warning": "Warning"}}),
    "other_class": Row("pass", "import lib; lib.old()", {"symptom": {"warning": "UserWarning"}}),
    "other_text": Row("pass", "import warnings; warnings.warn('else', DeprecationWarning)"),
    "only_printed": Row("pass", "print('DeprecationWarning: old is going away')"),
    "from_c": Row("fail", "open(__file__)", {"symptom": {"warning": "ResourceWarning"}}),
    "ignored": Row("fail", "import lib, warnings; warnings.simplefilter('ignore'); lib.old()"),
    "after_reset": Row("fail", "import lib, warnings; warnings.resetwarnings(); lib.old()"),
    "as_error": Row("fail", "import lib, warnings; warnings.simplefilter('error'); lib.old()"),
    "in_a_child": Row("fail", "import os; os.system('python -c \"import lib; lib.old()\"')"),
    "silenced_by_library": Row("pass", "import lib; lib.silenced()"),
    "caught_by_library": Row("pass", "import lib; lib.caught()"),
    "silenced_then_not": Row("fail", "import lib; lib.silenced(); lib.old()"),
    "library_silences_another": Row("fail", "import lib; lib.other_silenced()"),
    "healthy": Row(
        "pass",
        "import lib; lib.old()",
        {"symptom": {"exception": "KeyError"}, "healthy": SYMPTOM},
    ),
}
WHAT_A_SCRIPT_SEES = """
    import copy, pickle, warnings, lib
    print(warnings.filters, len(warnings.filters), warnings.filters[0], [] + warnings.filters)
    print(pickle.loads(pickle.dumps(warnings.filters)) == warnings.filters)
    print(copy.copy(warnings.filters), list(warnings.filters))
    lib.old()
    for _ in range(2):
        warnings.warn('shown once')
    with warnings.catch_warnings(record=True) as recorded:
        warnings.simplefilter('always')
        lib.old()
        print(warnings.filters)
    print([str(each.message) for each in recorded])
"""


@pytest.fixture
def packages(index):
    index.add("lib", "1.0", LIBRARY)
    return {"packages": {"lib": "1.0"}}


@pytest.mark.parametrize("python", ["3.6", "3.11", "3.14"])
def test_on_linux(repro, packages, python):
    rows = EVERYWHERE | ON_LINUX
    rows["watched"] = Row("fail", WHAT_A_SCRIPT_SEES)
    rows["unwatched"] = Row("pass", WHAT_A_SCRIPT_SEES, {"symptom": []})
    cells = check_table(repro, rows, symptom=SYMPTOM, base={"python": python, **packages})
    assert repro.log(cells["hidden"]) == ""
    assert repro.log(cells["watched"]) == repro.log(cells["unwatched"])


@pytest.mark.parametrize("runner", [pytest.param("wine", marks=pytest.mark.wine), "docker"])
def test_on_other_runners(repro, packages, runner):
    rows = EVERYWHERE | {"silenced": ON_LINUX["silenced_by_library"]}
    check_table(repro, rows, symptom=SYMPTOM, base=axes_of(runner) | packages)
