"""A Python file's syntax tree, with each node's place in the text."""

import ast
import warnings
from functools import cached_property

from flyviz.patches.unified import SourceText


def name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


class Tree:
    def __init__(self, source: SourceText) -> None:
        self.source, self.text = source, source.text

    @cached_property
    def module(self) -> ast.Module:
        """Empty where the text does not parse. Its calls are then named, and not patched."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Module([], [])

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.module) for child in ast.iter_child_nodes(node)}

    @cached_property
    def calls(self) -> dict[int, ast.Call]:
        """By where each ends."""
        return {self.span(node)[1]: node for node in self.parents if isinstance(node, ast.Call)}

    def _offset(self, line: int, utf8_column: int) -> int:
        start = self.source.offset(line, 1)
        return start + len(self.text[start : start + utf8_column].encode()[:utf8_column].decode(errors="ignore"))

    def span(self, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def function_round(self, node: ast.AST) -> tuple[int, int]:
        """The span of the innermost function that holds it."""
        while node in self.parents and not isinstance(node, ast.FunctionDef):
            node = self.parents[node]
        return self.span(node) if isinstance(node, ast.FunctionDef) else (0, 0)
