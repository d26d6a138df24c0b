"""The typed API: one function for each command.

Its words are those of the command line: `run("sklearn_conflict", "python=3.8,3.9")`. Each name is
loaded when it is first used, so a command pays only for what it needs.
"""

from typing import TYPE_CHECKING

from harness.lazy import public_names

if TYPE_CHECKING:
    from harness.api.answers import answer as answer, reply as reply
    from harness.api.cases import (
        Checked as Checked,
        check as check,
        export as export,
        keep as keep,
        new as new,
        schema as schema,
    )
    from harness.api.cells import load as load, plan as plan
    from harness.api.comparing import compare as compare
    from harness.api.issues import (
        Triaged as Triaged,
        fetch_issue as fetch_issue,
        import_report as import_report,
        post_reply as post_reply,
        read_report as read_report,
        triage as triage,
    )
    from harness.api.logs import Log as Log, log as log
    from harness.api.machine import (
        CacheInfo as CacheInfo,
        Diagnosis as Diagnosis,
        cache_info as cache_info,
        cache_prune as cache_prune,
        doctor as doctor,
    )
    from harness.api.reports import (
        Comparison as Comparison,
        ListedCase as ListedCase,
        diff as diff,
        list_cases as list_cases,
        merge as merge,
        prune as prune,
        publish as publish,
        report as report,
        run_folder as run_folder,
        site as site,
    )
    from harness.api.runs import nightly as nightly, run as run, shell as shell
    from harness.api.scripts import skill as skill, try_script as try_script
    from harness.api.searches import bisect as bisect, explain as explain, shrink as shrink
    from harness.api.sweeps import sweep as sweep
    from harness.api.workspaces import Root as Root, Word as Word
    from harness.engine.events import Listener as Listener
    from harness.model.answer.brief import Brief as Brief
    from harness.model.answer.definition import Answer as Answer, Claim as Claim
    from harness.model.case.definition import Case as Case, Cell as Cell
    from harness.model.results.review import Review as Review
    from harness.model.results.run import CellResult as CellResult, Run as Run
    from harness.model.results.searches import (
        Bisection as Bisection,
        Explanation as Explanation,
        Shrunk as Shrunk,
    )
    from harness.model.results.sweep import Sweep as Sweep
    from harness.system.cancellation import Cancellation as Cancellation
else:
    __all__, __getattr__ = public_names(__file__)
    __dir__ = __all__.copy
