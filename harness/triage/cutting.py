"""Smaller versions of a Python source: statements left out, and blocks replaced by their bodies. Pure."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import libcst as cst

from harness.model.source import names_in, parse, unbound

_DECLARES = re.compile(r"(?:#.*\s+)*(?:import|from|def|class) ")
_UNWRAPPED = (cst.If, cst.With, cst.For, cst.While, cst.Try, cst.FunctionDef)


class _Editor(cst.CSTTransformer):
    """Statements are numbered in the order of the source. Comments and blank lines go."""

    def __init__(self, dropped: Collection[int] = (), unwrapped: Collection[int] = ()) -> None:
        super().__init__()
        self.statements: list[cst.BaseStatement] = []
        self._numbers: dict[int, int] = {}
        self._dropped = dropped
        self._unwrapped = unwrapped
        self._branches: set[int] = set()

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.If) and isinstance(node.orelse, cst.If):
            self._branches.add(id(node.orelse))
        if isinstance(node, cst.BaseStatement) and id(node) not in self._branches:
            self._numbers[id(node)] = len(self.statements)
            self.statements.append(node)
        return not isinstance(node, (cst.BaseExpression, cst.BaseSmallStatement))

    def on_leave(  # type: ignore[override]
        self, original_node: cst.CSTNode, updated_node: cst.CSTNode
    ) -> cst.CSTNode | cst.RemovalSentinel | cst.FlattenSentinel[cst.BaseStatement]:
        number = self._numbers.get(id(original_node))
        if number in self._dropped or isinstance(updated_node, cst.EmptyLine):
            return cst.RemoveFromParent()
        if number in self._unwrapped and isinstance(updated_node, _UNWRAPPED):
            body = updated_node.body
            return (
                cst.FlattenSentinel(body.body)
                if isinstance(body, cst.IndentedBlock)
                else updated_node
            )
        if isinstance(updated_node, cst.TrailingWhitespace):
            return cst.TrailingWhitespace()
        return updated_node


class Source:
    def __init__(self, text: str) -> None:
        self._module = cst.parse_module(text)
        editor = _Editor()
        self._module.visit(editor)
        self._statements = editor.statements
        self.numbers = tuple(range(len(editor.statements)))
        self.blocks = tuple(
            n for n, node in enumerate(editor.statements) if isinstance(node, _UNWRAPPED)
        )
        self._heads = [self._head(node) for node in editor.statements]
        self._free = unbound(text) or set()

    def _head(self, node: cst.BaseStatement) -> tuple[set[str], set[str]]:
        """What a statement binds and reads, apart from the statements inside it."""
        if isinstance(getattr(node, "body", None), cst.IndentedBlock):
            node = node.with_changes(body=cst.IndentedBlock([]))
        tree = parse(self._module.code_for_node(node))
        return names_in(tree) if tree else (set(), set())

    def cut(self, dropped: Collection[int] = (), unwrapped: Collection[int] = ()) -> str | None:
        """Also leaves out what would then read a name that nothing binds. None if what remains does not compile."""
        dropped = set(dropped)
        while True:
            visited = self._module.visit(_Editor(dropped, unwrapped))
            text = visited.code.strip("\r\n") + "\n"
            if (lost := unbound(text)) is None:
                return None
            users = {
                n for n, (_, read) in enumerate(self._heads) if read & (lost - self._free)
            } - dropped
            if not users:
                return text
            dropped |= users

    def needed_by(self, lines: Sequence[str], *, with_effects: bool = False) -> set[int]:
        """A guess at what these lines need: the statements that hold them, and those that bind what these read.

        `with_effects` adds what may change those values without binding them, such as `model.fit(x)`.
        """
        codes = [self._module.code_for_node(node) for node in self._statements]
        inside = [{id(child) for child in _descendants(node)} for node in self._statements]
        statements = set(map(id, self._statements))
        kept = {number for number, code in enumerate(codes) if any(line in code for line in lines)}
        while True:
            read = {name for number in kept for name in self._heads[number][1]}
            more = {number for number, (bound, _) in enumerate(self._heads) if bound & read}
            for number in [
                n
                for n in more
                if n not in kept
                and isinstance(self._statements[n], (cst.FunctionDef, cst.ClassDef))
            ]:
                more |= {n for n, node in enumerate(self._statements) if id(node) in inside[number]}
            if with_effects:
                values = {
                    name
                    for n in kept
                    if not _DECLARES.match(codes[n].lstrip())
                    for name in self._heads[n][0]
                }
                more |= {
                    n
                    for n, (bound, used) in enumerate(self._heads)
                    if not bound and not inside[n] & statements and used & values
                }
            held = {id(self._statements[number]) for number in kept | more}
            more |= {number for number, children in enumerate(inside) if children & held}
            if more <= kept:
                return kept
            kept |= more


def _descendants(node: cst.CSTNode) -> list[cst.CSTNode]:
    blocks = [
        child
        for child in node.children
        if not isinstance(child, (cst.BaseExpression, cst.BaseSmallStatement))
    ]
    return [*blocks, *(inner for child in blocks for inner in _descendants(child))]
