"""Smaller versions of a Python script, for `repro shrink` to try.

There are two edits: dropping a statement, and unwrapping a block (replacing it by its body).
Statements are numbered in the order of the source, nested ones included. Nothing is run here.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

import libcst as cst

from harness.model.text.source import names_in, parse, unbound
from harness.record import Record

# from json import dumps
_DECLARATION = re.compile(
    r"""
    (?: \# .* \s+ )*                      # the comments above a statement are part of its code
    (?: import | from | def | class ) [ ]
    """,
    re.VERBOSE,
)
# return total, or os._exit(1)
_JUMP = re.compile(r"(?:return|yield|break|continue)\b|(?:\w+\.)?_?exit\(|raise SystemExit")
# The bracket of any call but `print`, which changes nothing.
_CALL = re.compile(r"(?<!\bprint)(?<=[\w)\]])\(")
_LOOKS = re.compile(r"print\(|assert\b")
_CAN_BE_UNWRAPPED = (cst.If, cst.With, cst.For, cst.While, cst.Try, cst.FunctionDef)
_DEFINITIONS = (cst.FunctionDef, cst.ClassDef)
# No statement is nested in these, so a walk need not enter them.
_LEAVES = (cst.BaseExpression, cst.BaseSmallStatement)


class _Editor(cst.CSTTransformer):
    """A pass over a module that numbers its statements and applies the edits.

    It also removes comments and blank lines.
    """

    def __init__(self, dropped: Collection[int] = (), unwrapped: Collection[int] = ()) -> None:
        super().__init__()
        self.numbers: dict[cst.CSTNode, int] = {}  # LibCST's nodes compare by identity
        self._dropped = dropped
        self._unwrapped = unwrapped
        self._elifs: set[cst.CSTNode] = set()

    def on_visit(self, node: cst.CSTNode) -> bool:
        # LibCST holds an `elif` as an `If`, though it is no statement of its own.
        if isinstance(node, cst.If) and isinstance(node.orelse, cst.If):
            self._elifs.add(node.orelse)
        if isinstance(node, cst.BaseStatement) and node not in self._elifs:
            self.numbers[node] = len(self.numbers)
        return not isinstance(node, _LEAVES)

    # The base class promises a node of the same type, which an unwrapped block is not.
    def on_leave(  # type: ignore[override]
        self, original_node: cst.CSTNode, updated_node: cst.CSTNode
    ) -> cst.CSTNode | cst.RemovalSentinel | cst.FlattenSentinel[cst.BaseStatement]:
        if isinstance(updated_node, cst.EmptyLine):  # a blank line, or a comment on its own
            return cst.RemoveFromParent()
        if isinstance(updated_node, cst.TrailingWhitespace):  # holds a comment after code
            return cst.TrailingWhitespace()

        number = self.numbers.get(original_node)
        if number in self._dropped:
            return cst.RemoveFromParent()
        if number in self._unwrapped and isinstance(updated_node, _CAN_BE_UNWRAPPED):
            block = updated_node.body
            if isinstance(block, cst.IndentedBlock):
                return cst.FlattenSentinel(block.body)
        return updated_node


class _Statement(Record, frozen=True):
    """One statement of a script. `binds` and `reads` leave out what its indented body does."""

    number: int
    node: cst.CSTNode
    code: str
    binds: set[str]
    reads: set[str]
    nested: set[int]  # the statements inside it, at any depth

    @property
    def is_declaration(self) -> bool:
        """Whether it is an import, or defines a function or a class."""
        return _DECLARATION.match(self.code.lstrip()) is not None

    def starts_with(self, pattern: re.Pattern[str]) -> bool:
        """The comments above it are passed over."""
        lines = (line.strip() for line in self.code.splitlines())
        first = next(line for line in lines if line and not line.startswith("#"))
        return pattern.match(first) is not None


class Source:
    """A parsed script.

    `numbers` are all its statements, and `blocks` are those that can be unwrapped.
    """

    def __init__(self, text: str) -> None:
        self._module = cst.parse_module(text)
        self._never_bound = unbound(text) or set()

        editor = _Editor()
        self._module.visit(editor)
        self._statements: list[_Statement] = []
        blocks = []
        for node, number in editor.numbers.items():
            self._statements.append(_describe(node, self._module, editor.numbers))
            if isinstance(node, _CAN_BE_UNWRAPPED):
                blocks.append(number)

        self.numbers = tuple(editor.numbers.values())
        self.blocks = tuple(blocks)

    def cut(self, dropped: Collection[int] = (), unwrapped: Collection[int] = ()) -> str | None:
        """The script after these edits, or None if it would not compile.

        A statement that would then read a name which nothing binds is dropped too.
        """
        dropped = set(dropped)
        while True:
            edited = self._module.visit(_Editor(dropped, unwrapped))
            text = edited.code.strip("\r\n") + "\n"
            undefined = unbound(text)
            if undefined is None:
                return None

            lost_names = undefined - self._never_bound
            broken = self._readers_of(lost_names) - dropped
            if not broken:
                return text
            dropped |= broken

    def needed_by(self, lines: Sequence[str], *, with_effects: bool = False) -> set[int]:
        """A guess at the statements that some lines need: a backward slice, by names alone.

        `with_effects` adds what may change a value without binding it, such as `model.fit(x)`.
        """
        kept = self._containing(lines)
        while True:
            needed = kept | self._binders_for(kept)
            if with_effects:
                needed |= self._effects_on(kept)
            needed |= self._enclosing(needed)
            if needed == kept:
                return kept
            kept = needed

    def cut_carefully(self, dropped: Collection[int]) -> str | None:
        """Like `cut`, but what remains computes what it did: all that feeds it remains too."""
        kept = set(self.numbers) - set(dropped)
        kept -= self._inside(set(dropped))
        while True:
            needed = kept | self._binders_for(kept) | self._calls_on(kept) | self._jumps_in(kept)
            needed |= self._enclosing(needed)
            if needed == kept:
                return self.cut(set(self.numbers) - kept)
            kept = needed

    @property
    def unconditional_blocks(self) -> tuple[int, ...]:
        """The blocks whose bodies run whatever the script has computed, such as a `main`."""
        bound = set[str]().union(*(statement.binds for statement in self._statements))
        found = []
        for number in self.blocks:
            block = self._statements[number]
            if not isinstance(block.node, cst.Try) and not block.reads & bound:
                found.append(number)
        return tuple(found)

    def _inside(self, numbers: set[int]) -> set[int]:
        return set[int]().union(*(self._statements[number].nested for number in numbers))

    def _calls_on(self, kept: set[int]) -> set[int]:
        """The simple statements that may change a value, a module or an argument that is kept."""
        names = set[str]().union(*(self._statements[number].binds for number in kept))
        found = set()
        for statement in self._statements:
            if statement.nested or not statement.reads & names:
                continue
            only_looks = statement.binds or statement.starts_with(_LOOKS)
            if _CALL.search(statement.code) or not only_looks:
                found.add(statement.number)
        return found

    def _jumps_in(self, kept: set[int]) -> set[int]:
        """What decides whether a kept statement is reached, or what a kept function gives."""
        definitions = {one.number for one in self._statements if isinstance(one.node, _DEFINITIONS)}
        jumps = {one.number for one in self._statements if one.starts_with(_JUMP)}
        return jumps - self._inside(definitions - kept)

    def _readers_of(self, names: set[str]) -> set[int]:
        return {statement.number for statement in self._statements if statement.reads & names}

    def _enclosing(self, numbers: set[int]) -> set[int]:
        """The blocks that hold any of these statements."""
        return {statement.number for statement in self._statements if statement.nested & numbers}

    def _containing(self, lines: Sequence[str]) -> set[int]:
        """The statements whose code holds any of these lines."""
        found = set()
        for statement in self._statements:
            for line in lines:
                if line in statement.code:
                    found.add(statement.number)
        return found

    def _binders_for(self, kept: set[int]) -> set[int]:
        """The statements that bind what the kept ones read."""
        names: set[str] = set()
        for number in kept:
            names |= self._statements[number].reads

        found = set()
        for statement in self._statements:
            if not statement.binds & names:
                continue
            found.add(statement.number)
            # A definition that is needed only for its name comes whole. One that is kept already
            # may be there for a single line of its body.
            if isinstance(statement.node, _DEFINITIONS) and statement.number not in kept:
                found |= statement.nested
        return found

    def _effects_on(self, kept: set[int]) -> set[int]:
        """The simple statements that bind nothing, and use a value that the kept ones bind."""
        values: set[str] = set()
        for number in kept:
            statement = self._statements[number]
            if not statement.is_declaration:
                values |= statement.binds

        found = set()
        for statement in self._statements:
            if statement.binds or statement.nested:
                continue
            if statement.reads & values:
                found.add(statement.number)
        return found


def _describe(node: cst.CSTNode, module: cst.Module, numbers: dict[cst.CSTNode, int]) -> _Statement:
    binds, reads = _names_outside_body(node, module)
    nested = {numbers[inner] for inner in _descendants(node) if inner in numbers}
    return _Statement(
        number=numbers[node],
        node=node,
        code=module.code_for_node(node),
        binds=binds,
        reads=reads,
        nested=nested,
    )


def _names_outside_body(node: cst.CSTNode, module: cst.Module) -> tuple[set[str], set[str]]:
    """The names that a statement binds, and those that it reads, with its body emptied."""
    body = getattr(node, "body", None)
    if isinstance(body, cst.IndentedBlock):
        node = node.with_changes(body=cst.IndentedBlock([]))
    tree = parse(module.code_for_node(node))
    if tree is None:
        return set(), set()
    return names_in(tree)


def _descendants(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for child in node.children:
        if not isinstance(child, _LEAVES):
            yield child
            yield from _descendants(child)
