"""Recording warnings, whether or not a filter hides them.

Every warning, from Python or C, is compared with the first entry of `warnings.filters`. So the
probe puts a filter there that takes note and never matches. The list hides it from Python code.

What a library silences or catches for itself is no warning: that is how many of them are fixed.
"""

import _thread
import _warnings
import sys

from _repro_probe import journal
from _repro_probe.callers import is_called_by_library, packages_on_stack
from _repro_probe.imports import after_import

PLUMBING = ("warnings", "_py_warnings", "contextlib")
# The methods of a list.
READERS = ("__iter__", "__reversed__", "__len__", "__contains__", "__repr__", "copy", "index")
WRITERS = ("__setitem__", "__delitem__", "insert", "append", "extend", "remove", "pop", "clear")

compared = {}  # by thread: the text and the module of the warning that is being filtered
filters_of_libraries = set()


class Note:
    """In a filter, it stands where a regular expression would."""

    def __init__(self, field):
        self.field = field

    def match(self, value):
        compared.setdefault(_thread.get_ident(), {})[self.field] = value
        return True


class NoteCategory(type):
    def __subclasscheck__(cls, category):
        """Python asks this last of a filter's three questions."""
        facts = compared.pop(_thread.get_ident(), {})
        text = journal.text_of(facts.get("text", ""))
        if not is_handled_by_library(category, text, facts.get("module", "")):
            journal.add("warned", " ".join(packages_on_stack()), *journal.describe(category, text))
        return False


SPY = ("ignore", Note("text"), NoteCategory("Warning", (Warning,), {}), Note("module"), 0)


def is_handled_by_library(category, text, module):
    filters = getattr(sys.modules.get("warnings"), "filters", ())
    if getattr(filters, "is_recorded_by_library", False):
        return True
    for entry in filters:
        action, text_pattern, base, module_pattern, _ = entry
        if issubclass(category, base) and fits(text_pattern, text) and fits(module_pattern, module):
            return action in ("ignore", "error") and entry in filters_of_libraries
    return False


def fits(pattern, text):
    if isinstance(pattern, str):
        return pattern == text
    return pattern is None or pattern.match(text)


def note_owner(entry):
    if is_called_by_library(PLUMBING):
        filters_of_libraries.add(entry)
    else:
        filters_of_libraries.discard(entry)


class Filters(list):
    """C reads a list's items directly, and finds the spy first. These methods leave it out."""

    is_recorded_by_library = False

    def __init__(self, entries):
        list.__init__(self, [SPY, *entries])

    def visible(self):
        return list.__getitem__(self, slice(1, None))

    def __getitem__(self, place):
        if place != slice(None):
            return self.visible()[place]
        # `catch_warnings` works on such a copy.
        copy = Filters(self)
        manager = sys._getframe(1).f_locals.get("self")
        starts_recording = getattr(manager, "_record", False) and is_called_by_library(PLUMBING)
        copy.is_recorded_by_library = self.is_recorded_by_library or starts_recording
        return copy

    def __eq__(self, other):
        return isinstance(other, list) and self.visible() == list(other)

    def __ne__(self, other):
        return not self == other

    def __add__(self, other):
        return self.visible() + list(other)

    def __radd__(self, other):
        return other + self.visible()

    def __reduce_ex__(self, protocol):
        return list, (self.visible(),)


def on_visible_entries(name):
    def method(self, *arguments):
        if name in ("insert", "append"):
            note_owner(arguments[-1])
        entries = self.visible()
        result = getattr(entries, name)(*arguments)
        if name in WRITERS:
            list.__setitem__(self, slice(1, None), entries)
        return result

    return method


for method_name in READERS + WRITERS:
    setattr(Filters, method_name, on_visible_entries(method_name))


@after_import("warnings")
def hide_the_spy(warnings):
    warnings.filters = Filters([entry for entry in warnings.filters if entry is not SPY])


def watch():
    if "warnings" not in sys.modules:  # until it is imported, C keeps the filters itself
        _warnings.filters.insert(0, SPY)
