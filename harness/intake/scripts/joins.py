"""Joining a report's blocks into the body of a script."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from harness.intake.extract.symptoms.results import CHECK_UP, FAILURE
from harness.intake.names import names
from harness.intake.report.blocks.block import Block, Label, Step
from harness.model.text.source import bound_names, free_names, statements
from harness.record import Record, replace

_MOST_BLOCKS = 30
_PASSIVE = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Joined(Record, frozen=True):
    """The steps of a block, after those of the earlier blocks that it needs."""

    steps: tuple[Step, ...]
    line: int
    repairs: tuple[str, ...]


def code_blocks(blocks: Sequence[Block]) -> list[Block]:
    """Those that may be a part of the reproduction."""
    code = [block for block in blocks if block.is_python and block.steps]
    kept = [one for one in code if one.label is not Label.WORKAROUND and not is_check_up(one.text)]
    return _without_echoes(kept[:_MOST_BLOCKS])


def _without_echoes(blocks: Sequence[Block]) -> list[Block]:
    """pytest's copy of a test may be cut off or older, so the reporter's own is preferred."""
    written = {name for block in blocks if not block.echo_of for name in _defined_by(block)}
    return [block for block in blocks if block.echo_of not in written]


def is_check_up(code: str) -> bool:
    active = [node for node in statements(code) if not isinstance(node, _PASSIVE)]
    lines = code.split("\n")
    return bool(active) and all(CHECK_UP.search(lines[node.lineno - 1]) for node in active)


def joinings(
    blocks: Sequence[Block], block: Block, last: Step | None = None, *, keeps_failures: bool = False
) -> Iterator[Joined]:
    """A block up to its step `last`: with the blocks that it needs, then with all before it."""
    own = block.steps[: block.steps.index(last) + 1] if last else block.steps
    others = [other for other in code_blocks(blocks) if other is not block and not other.is_inline]
    earlier = [other for other in others if other.line < block.line]
    later = [other for other in others if other.line > block.line]
    is_left_out = _imports_own_module if keeps_failures else _stands_in_the_way
    own = tuple(_with_its_body(step, earlier) for step in own)
    for before in (_needed(own, [*reversed(earlier), *later]), earlier):
        steps = _with_redefinitions([step for other in before for step in other.steps], own)
        kept = [step for step in steps[:-1] if not is_left_out(step)]
        repairs = [repair for one in (*before, block) for repair in one.repairs]
        if before:
            lines = ", ".join(str(one.line) for one in (*before, block))
            repairs.append(f"joined the code at lines {lines}")
        yield Joined((*kept, steps[-1]), min(one.line for one in (*before, block)), tuple(repairs))


def _with_redefinitions(earlier: Sequence[Step], own: Sequence[Step]) -> list[Step]:
    """A class or function that is defined again takes the first one's place, before its uses."""
    anew = {name: step for step in own if (name := _name_defined_by(step))}
    steps = [anew.get(_name_defined_by(step) or "", step) for step in earlier]
    return steps + [step for step in own if step not in steps or not _name_defined_by(step)]


def _name_defined_by(step: Step) -> str | None:
    match statements(step.source):
        case [ast.FunctionDef(name=name) | ast.ClassDef(name=name)]:
            return name
    return None


def _with_its_body(step: Step, earlier: Sequence[Block]) -> Step:
    """A definition whose body is only `...` has the body that the report gave it before."""
    head, dots, rest = step.source.partition("    ...\n")
    opening = head.rstrip().rpartition("\n")[2]
    if not dots or rest.strip() or not opening.startswith(("class ", "def ")):
        return step
    for other in (one for block in reversed(earlier) for one in block.steps):
        if body := other.source.partition(f"{opening}\n")[2]:
            return replace(step, source=head + body)
    return step


def _needed(steps: Sequence[Step], others: Sequence[Block]) -> list[Block]:
    """Those of `others`, taken in turn, that define a name which is still missing."""
    code = "".join(step.source for step in steps if not _imports_own_module(step))
    needed: list[Block] = []
    for other in others:
        missing = free_names(code)
        bound = _defined_by(other)
        if missing & bound or (missing and "*" in bound):
            needed.append(other)
            code = other.text + code
    return sorted(needed, key=lambda block: block.line)


def _defined_by(block: Block) -> set[str]:
    """At its top level, so not its functions' own variables."""
    defined = set()
    for node in statements(block.text):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            defined.add(node.name)
        else:
            defined |= bound_names(ast.unparse(node))
    return defined


def _stands_in_the_way(step: Step) -> bool:
    """At a prompt, the session goes on after an exception."""
    has_raised = FAILURE.search(step.shown) and "Warning: " not in step.shown
    return bool(has_raised) or _imports_own_module(step)


def _imports_own_module(step: Step) -> bool:
    """What `from .models import Cart` gives can only come from another block."""
    for node in statements(step.source)[:1]:
        if isinstance(node, ast.ImportFrom):
            return bool(node.level) or (node.module or "").partition(".")[0] in names().own
    return False


def as_at_the_prompt(steps: Sequence[Step]) -> str:
    """Code that prints each value that the report shows."""
    return "".join(showing(step, "repr({value})") if step.shown else step.source for step in steps)


def showing(step: Step, display: str) -> str:
    """A step that prints its value, if it has one. `display` holds the arguments of `print`."""
    value = expression_of(step)
    if value is None:
        return step.source
    return f"print({display.replace('{value}', value)})\n"


def expression_of(step: Step) -> str | None:
    """The source of a step that only shows a value.

    None for any other statement, and for a call that prints or writes by itself.
    """
    match statements(step.source):
        case [ast.Expr(value=value)] if not _writes(value):
            text = ast.get_source_segment(step.source, value) or ""
            return f"({text})" if isinstance(value, ast.Tuple) else text
    return None


def _writes(value: ast.expr) -> bool:
    if not isinstance(value, ast.Call):
        return False
    function = ast.unparse(value.func).rpartition(".")[2]
    return "print" in function or function in ("show", "write", "display", "info", "help")
