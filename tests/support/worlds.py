"""Seeded histories of a package `shop`, an oracle that knows their truth, and an engine in memory.

Only installs and attempts are made up. Judging, searching, triage and the answer are the real ones.
"""

import datetime as dt
import itertools
import random
from dataclasses import dataclass, field
from types import SimpleNamespace

from packaging.version import Version

from harness.engine.options import EngineOptions
from harness.envs.backend import AS_TYPED, Release
from harness.errors import Unbuildable
from harness.model.case.definition import Block, Case, Matrix
from harness.model.case.expand import World
from harness.model.case.symptom import Symptom
from harness.model.results.lock import Interpreter, Lock, LockedFile, Resolution, Target, digest
from harness.model.results.run import Attempt, CellResult, Raised
from harness.model.results.runner import LOCAL
from harness.model.results.verdict import judge, reason_for, verdict_of
from harness.record import replace
from harness.system import machine

RIGHT, BUG, OTHER_VALUE, OTHER_CRASH = "right", "bug", "other value", "other crash"
UNINSTALLABLE = "uninstallable"

SCRIPT = "import shop\nprint(shop.total([100, 200, 300]))\n"
CODE = {
    RIGHT: "return 600",
    OTHER_VALUE: "return 700",
    OTHER_CRASH: "raise TypeError('not now')",
}
_STACK = """Traceback (most recent call last):
  File "repro.py", line 2, in <module>
  File "/env/site-packages/shop/__init__.py", line 2, in total
"""


@dataclass
class Published:
    version: str
    day: str
    state: str
    parent: str | None = None
    is_yanked: bool = False


@dataclass
class History:
    """`style` is how the bug shows: it raises, or prints 599, with or without `healthy`."""

    style: str
    rate: float
    shop: dict = field(default_factory=dict)
    shelf: dict = field(default_factory=dict)  # a dependency; its bug shows through any shop
    reported: str = ""
    as_of: str = ""

    def state(self, shop, shelf):
        own = self.shop[shop].state
        return BUG if own == RIGHT and self.shelf[shelf].state == BUG else own

    def is_right(self, state):
        """As far as any run can know. A raising bug's case does not look at the value."""
        if self.style == "raises":
            return state in (RIGHT, OTHER_VALUE)
        return state == RIGHT and self.style == "prints, with healthy"

    def newest(self, releases, day="9999"):
        out = [
            one.version
            for one in releases.values()
            if one.day <= day and not one.is_yanked and not Version(one.version).is_prerelease
        ]
        return max(out, key=Version)

    def ancestors(self, version):
        while version := self.shop[version].parent:
            yield version

    @property
    def case(self):
        raises = Symptom(exception="KeyError")
        healthy = (Symptom(prints="600"),) if self.style == "prints, with healthy" else ()
        return Case(
            "bug",
            "Totals are wrong",
            contents={"repro.py": SCRIPT.encode()},
            symptoms=(raises if self.style == "raises" else Symptom(prints="599"),),
            healthy=healthy,
            base={"python": "3.11", "as_of": self.as_of, "packages.shop": self.reported},
            matrix=Matrix((Block(), Block({"subject": ("latest",)}))),
            subject="shop",
            trusted=False,
        )


def history(seed):
    """Several stretches, other wrong results, yanked and broken releases, backports and chance."""
    dice = random.Random(seed)
    style = dice.choice(["raises", "raises", "prints, with healthy", "prints"])
    found = History(style, rate=dice.choice([1] * 8 + [0.3, 0.5]))
    days = (str(dt.date(2022, 1, 1) + dt.timedelta(days=10 * n)) for n in itertools.count())
    found.shelf["1.0"] = Published("1.0", next(days), RIGHT)

    tips = []  # the last release of each series
    lasting = {}  # the state that each release hands on
    for number in range(dice.randint(2, 11)):
        is_backport = len(tips) > 1 and dice.random() < 0.2
        series = dice.randrange(len(tips) - 1) if is_backport else len(tips) - 1
        parent = tips[series] if tips else None
        if not tips or (not is_backport and dice.random() < 0.5):
            tips.append(f"1.{len(tips)}.0")
            series = -1
        else:
            tips[series] = f"1.{series}.{Version(parent).micro + 1}"
        version = tips[series]
        state = lasting.get(parent, RIGHT)
        if dice.random() < 0.4:
            state = dice.choice([RIGHT] * 3 + [BUG] * 4 + [OTHER_VALUE, OTHER_CRASH])
        lasting[version] = state
        state = UNINSTALLABLE if dice.random() < 0.07 else state
        is_yanked = number > 0 and dice.random() < 0.12
        found.shop[version] = Published(version, next(days), state, parent, is_yanked)
        if dice.random() < 0.1:
            name = f"{len(found.shelf) + 1}.0"
            found.shelf[name] = Published(name, next(days), dice.choice([RIGHT, BUG]))
    if dice.random() < 0.15:
        state = dice.choice([RIGHT, BUG])
        found.shop["2.0rc1"] = Published("2.0rc1", next(days), state, tips[-1])

    finals = [one for one in found.shop.values() if "rc" not in one.version]
    failing = [one for one in finals if one.state == BUG]
    reported = dice.choice(failing if failing and dice.random() < 0.9 else finals)
    found.reported = reported.version
    found.as_of = str(dt.date.fromisoformat(reported.day) + dt.timedelta(dice.choice([1, 1, 25])))
    return found


class MemoryEngine:
    """As much of an `Engine` as a bisect and a workaround use."""

    jobs = 1
    options = EngineOptions()

    def __init__(self, world, seed):
        self._history = world
        self._dice = random.Random(seed)
        self.world = World("linux", "3.11", releases=None, newest_python=None)
        self.store = SimpleNamespace(recall=lambda *_: None, remember=lambda *_: None)
        runner = SimpleNamespace(traits=LOCAL)
        self.capabilities = SimpleNamespace(require=lambda _: None, runner=lambda _: runner)
        self.backend = SimpleNamespace(releases=self._releases)

    def tell(self, event):
        pass

    def repeats(self, cell):
        return 1

    def key(self, cell, resolution):
        return resolution.lock.id

    def install(self, cell, lock):
        raise Unbuildable("there are no files in memory")

    def _releases(self, case, package, **_):
        published = getattr(self._history, package.name).values()
        releases = [Release(Version(one.version), one.day, one.is_yanked) for one in published]
        return sorted(releases, key=lambda release: release.version)

    def resolve(self, cell, variation=AS_TYPED):
        world = self._history
        held = {key: getattr(one, "version", one) for key, one in (variation.held or {}).items()}
        asked = cell.axes | held
        shop, day = asked["packages.shop"], variation.as_of or asked.get("as_of", "release")
        if shop == "latest":
            shop, day = world.newest(world.shop), "today"
        if world.shop[shop].state == UNINSTALLABLE:
            raise Unbuildable(f"shop {shop} does not build")
        day = {"today": machine.today(), "release": world.shop[shop].day}.get(day, day)
        shelf = asked.get("packages.shelf") or world.newest(world.shelf, day)
        files = tuple(
            LockedFile(name, version, f"{name}-{version}-py3-none-any.whl", digest(name, version))
            for name, version in (("shelf", shelf), ("shop", shop))
        )
        return Resolution(Lock(Interpreter("3.11.9"), Target("linux", "x86_64"), "uv", files), day)

    def run(self, cell, resolution):
        lock, case = resolution.lock, cell.case
        attempt = self._attempt(self._history.state(lock.versions["shop"], lock.versions["shelf"]))
        seen = [one.stdout_pattern for one in case.signs if one.prints == attempt.printed]
        attempt = replace(attempt, outcome=judge(attempt, case.symptoms, seen, case.healthy))
        result = CellResult(
            case.name,
            cell.shown,
            verdict_of([attempt]),
            reason=reason_for([attempt], case.symptoms),
            attempts=(attempt,),
            python=lock.interpreter.version,
            as_of=resolution.as_of,
            installed=lock.versions,
            imported=("shelf", "shop"),
            lock=lock.id,
            key=lock.id,
        )
        return SimpleNamespace(result=result, kept={})

    def _attempt(self, state):
        if state == BUG and self._dice.random() >= self._history.rate:
            state = RIGHT
        if state == OTHER_CRASH:
            return Attempt(1, exception=Raised("TypeError", "not now"), stack=_STACK, printed="")
        if state == BUG and self._history.style == "raises":
            return Attempt(1, exception=Raised("KeyError", "'tea'"), stack=_STACK, printed="")
        return Attempt(0, printed={RIGHT: "600", BUG: "599", OTHER_VALUE: "700"}[state])

    def failed(self, cell, fault, resolution=None):
        result = CellResult(cell.case.name, cell.shown, "unbuildable", reason=str(fault))
        return SimpleNamespace(result=result, kept={})

    def evaluate(self, cell):
        try:
            return self.run(cell, self.resolve(cell))
        except Unbuildable as fault:
            return self.failed(cell, fault)
