"""A Python file's syntax tree, as a patch needs it: with each node's parent, and each call by its place."""

import ast
from functools import cached_property

from flyviz.scanners.python.source import Source


class Tree(Source):
    @cached_property
    def module(self) -> ast.Module:
        """Empty where the text does not parse. Its calls are then named, and not patched."""
        return ast.Module(self.parse() or [], [])

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.module) for child in ast.iter_child_nodes(node)}

    @cached_property
    def calls(self) -> dict[int, ast.Call]:
        """By where each ends."""
        return {self.span(node)[1]: node for node in self.parents if isinstance(node, ast.Call)}

    def is_a_variable(self, name: str) -> bool:
        """Whether anything in the file assigns it, or takes it as a parameter."""
        for node in self.parents:
            match node:
                case ast.Name(bound, ast.Store()) | ast.arg(bound) if bound == name:
                    return True
        return False

    def function_round(self, node: ast.AST) -> tuple[int, int]:
        """The span of the innermost function that holds it."""
        while node in self.parents and not isinstance(node, ast.FunctionDef):
            node = self.parents[node]
        return self.span(node) if isinstance(node, ast.FunctionDef) else (0, 0)
