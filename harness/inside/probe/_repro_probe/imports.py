"""Logging each import, and patching a module once the script itself has imported it."""

import os
import sys

from _repro_probe import journal

PRELOADED_MARK = "-"
patches = {}


def after_import(name):
    """A decorator for a function that takes the module of this name."""

    def register(patch):
        patches[name] = patch
        return patch

    return register


def watch():
    preloaded = [PRELOADED_MARK + name + "\n" for name in list(sys.modules)]
    journal.append("imports", "".join(preloaded))
    sys.meta_path.insert(0, ImportLog)
    for name, patch in patches.items():
        if name in sys.modules:
            apply(patch, sys.modules[name])


def apply(patch, module):
    # The script may have a module of its own by that name.
    try:
        patch(module)
    except AttributeError:
        pass


def comes_before_site_packages(name):
    """Whether a top-level module will be found in the script's own tree."""
    for folder in sys.path:
        if not isinstance(folder, str) or folder.startswith((sys.prefix, sys.base_prefix)):
            return False
        stem = os.path.join(folder, name)
        if os.path.isfile(stem + ".py") or os.path.isfile(os.path.join(stem, "__init__.py")):
            return True
    return False


class ImportLog:
    """A finder that leaves the finding to the others. It logs at once, so a crash loses no name."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        caller = sys._getframe(1).f_back
        if caller is None or caller.f_code.co_name != "_find_and_load_unlocked":
            return None  # a mere look-up, not an import
        journal.append("imports", name + "\n")
        if path is None and comes_before_site_packages(name):
            journal.add("own module", name)
        if name not in patches:
            return None
        for finder in sys.meta_path:
            if finder is ImportLog or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = PatchingLoader(spec)
                return spec
        return None

    @staticmethod
    def invalidate_caches():
        pass


class PatchingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec):
        self.spec = spec
        self.loader = spec.loader

    def create_module(self, spec):
        return self.loader.create_module(spec)

    def exec_module(self, module):
        self.spec.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)
        apply(patches[self.spec.name], module)


def call_first(owner, name, observe):
    """Makes a function or method call `observe` with its arguments, and then do as before."""
    original = getattr(owner, name)

    def wrapper(*arguments, **keywords):
        try:
            observe(*arguments, **keywords)
        except Exception:  # the probe's own fault must never become the script's
            pass
        return original(*arguments, **keywords)

    replace(owner, name, wrapper)


def replace(owner, name, wrapper):
    """Puts a wrapper in a function's place, under the same name, as `functools.wraps` does."""
    original = getattr(owner, name)
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(wrapper, attribute, getattr(original, attribute, ""))
    wrapper.__wrapped__ = original
    setattr(owner, name, wrapper)


def observed_caller():
    """From within an `observe` of `call_first`: the frame that made the call."""
    return sys._getframe(3)
