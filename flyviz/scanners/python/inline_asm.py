"""The text that a Python file gives to `inline_asm`."""

import ast
import re
from collections.abc import Iterable, Iterator

from flyviz.scanners.asm_strings import AsmString, Piece
from flyviz.scanners.python.binder import Binder
from flyviz.scanners.python.folding import last_name
from flyviz.scanners.python.scopes import Place, binding_of
from flyviz.scanners.python.source import argument
from flyviz.scanners.python.strings import Strings, is_a_string

_WAIT_LINE = re.compile(r"^\s*s_wait\w+[ \t]+(?:\w+\(|[\d$])", re.M)
ASSEMBLY_POSITIONS = {"inline_asm": 2, "InlineAsmOp": 2, "inline_asm_elementwise": 0}  # the last is Triton's


def assembly_argument(call: ast.Call) -> ast.expr | None:
    """None for any other call."""
    position = ASSEMBLY_POSITIONS.get(last_name(call.func))
    if position is None:
        return None
    named = argument(call, None, "asm_string") or argument(call, position, "asm")
    return named or next(filter(is_a_string, call.args), None)


def asm_strings(
    calls: Iterable[tuple[ast.Call, Place]], strings: Strings, binder: Binder
) -> Iterator[tuple[AsmString, Place]]:
    """Where a call's text is built out of sight, the file's strings that hold a wait stand for it."""
    seen: set[ast.expr] = set()
    is_all_seen = True
    for call, place in calls:
        written = assembly_argument(call)
        if written is None:
            continue
        for node, defined_at in _alternatives(written, place, seen):
            string = AsmString(strings.pieces(node, defined_at), strings.source.text)
            is_all_seen = is_all_seen and not string.has_unknown_lines
            yield string, place
    if not is_all_seen:
        yield from _loose_waits(seen, strings, binder)


def _alternatives(node: ast.expr, place: Place, seen: set[ast.expr]) -> Iterator[tuple[ast.expr, Place]]:
    """Where the text is written. Each place comes once, however many calls use it."""
    pending = [(node, place)]
    while pending:
        node, place = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        binding = binding_of(node.id, place) if isinstance(node, ast.Name) else None
        if binding and isinstance(binding.value, ast.expr) and hasattr(binding.value, "lineno"):
            pending.append((binding.value, binding.place))
        elif isinstance(node, ast.IfExp):
            pending += [(node.body, place), (node.orelse, place)]
        else:
            yield node, place


def _loose_waits(seen: set[ast.expr], strings: Strings, binder: Binder) -> Iterator[tuple[AsmString, Place]]:
    inside: set[ast.AST] = set()
    for node, place in binder.expressions:
        if node in inside or not (is_a_string(node) or node in binder.prose):
            continue
        inside.update(ast.walk(node))
        if node not in seen and node not in binder.prose:
            end = strings.source.span(node)[1]
            more = Piece(None, end, end)  # what the program may add to the last line
            string = AsmString([*strings.pieces(node, place), more], strings.source.text)
            if _WAIT_LINE.search(string.text):
                yield string, place
