"""Which of a Python file's strings are inline assembly."""

import ast
from collections.abc import Iterator
from functools import cached_property

from flyviz.patches.hosts.python_tree import Tree
from flyviz.patches.strings import Lexed, Template
from flyviz.scanners.python.inline_asm import ASSEMBLY_POSITIONS, assembly_argument


class InlineAssembly:
    def __init__(self, tree: Tree, lexed: Lexed) -> None:
        self.tree, self.lexed = tree, lexed

    def _template(self, node: ast.expr, is_whole: bool) -> Iterator[Template]:
        if strings := self.lexed.strings_in(*self.tree.span(node)):
            yield Template(strings, is_whole)

    def _may_be_assembly(self, literal: ast.AST) -> bool:
        """Docstrings, messages and what a test looks for are not."""
        parent: ast.AST | None = self.tree.parents[literal]
        if isinstance(parent, ast.Expr | ast.JoinedStr | ast.FormattedValue | ast.Compare):
            return False
        while parent and not isinstance(parent, ast.stmt):
            parent = self.tree.parents.get(parent)
        return not isinstance(parent, ast.Assert | ast.Raise)

    def calls(self) -> Iterator[tuple[ast.Call, ast.expr]]:
        for call in self.tree.calls.values():
            if argument := assembly_argument(call):
                yield call, argument

    @cached_property
    def _assigned(self) -> dict[str, list[ast.expr]]:
        """The values of each name that is given to inline assembly, and is used for nothing else."""
        arguments = {argument for _, argument in self.calls()}
        assigned: dict[str, list[ast.expr]] = {node.id: [] for node in arguments if isinstance(node, ast.Name)}
        for node, parent in self.tree.parents.items():
            if isinstance(node, ast.Name) and node.id in assigned and node not in arguments:
                if isinstance(parent, ast.Assign) and parent.targets == [node]:
                    assigned[node.id].append(parent.value)
                else:
                    del assigned[node.id]
        return assigned

    def _choices(self, argument: ast.expr) -> Iterator[ast.expr]:
        values = self._assigned.get(argument.id) if isinstance(argument, ast.Name) else None
        pending = list(values or [argument])
        while pending:
            node = pending.pop()
            if isinstance(node, ast.IfExp):
                pending += [node.body, node.orelse]
            else:
                yield node

    def is_written_out(self, argument: ast.expr) -> bool:
        return all(isinstance(node, ast.Constant | ast.JoinedStr) for node in self._choices(argument))

    def templates(self) -> Iterator[Template]:
        if not any(name in self.tree.text for name in ASSEMBLY_POSITIONS):
            return
        if not self.tree.module.body:
            yield from (Template([string], is_whole=False) for string in self.lexed.strings)
        given = {node for _, argument in self.calls() for node in self._choices(argument)}
        for node in self.tree.parents:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if (
                isinstance(node, ast.expr)
                and (is_text or isinstance(node, ast.JoinedStr))
                and self._may_be_assembly(node)
            ):
                yield from self._template(node, node in given)
