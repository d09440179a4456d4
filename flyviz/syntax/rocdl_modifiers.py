"""How MLIR and FlyDSL lay out the arguments of the ROCDL operations that take modifiers."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial

from flyviz.encodings.catalogue import read
from flyviz.findings import Finding
from flyviz.syntax.mentions import Mention, Reading
from flyviz.syntax.modifier_calls import Argument, Call, in_modified_call
from flyviz.targets import Target

_LONGEST_OPERATION = 2000
_OPERATION = re.compile(
    r'"?(?:rocdl\.[\w.]+|call_intrinsic "[\w.]+)"?\s*(?:\((?P<generic>[^()]*)\)|(?P<custom>(?:[^:{}()]|::)*))'
    r"\s*(?:<?\{(?P<attributes>[^{}]*)\}>?)?"
)
_ASSIGNED = re.compile(r"\s*(\w+)\s*=\s*(.*?)(?:\s*:\s*i\d+)?\s*", re.S)

# What FlyDSL 0.5.0's own wrappers do, which the generated builders (with a trailing _) do not.
_FP4_BY_DEFAULT = {"wmma_scale_f32_16x16x128_f8f6f4": ("fmtA", "fmtB")}
_FP4 = 4
_DROPPED_PATTERNS = (3, 6, 7)


def in_mlir_operation(
    name: str, text: str, start: int, operand: Callable[[str], Argument], gpu: Target
) -> Iterator[Mention]:
    """LLVM 22 passes an MFMA's modifiers as values, and LLVM 24 as attributes, in their place or by name."""
    if not (operation := _OPERATION.match(text, start, start + _LONGEST_OPERATION)):
        return
    positional, named = [], {}
    for piece in f"{operation['generic'] or operation['custom'] or ''},{operation['attributes'] or ''}".split(","):
        if assigned := _ASSIGNED.fullmatch(piece):
            named[assigned[1]] = operand(assigned[2])
        elif piece.strip():
            positional.append(operand(piece.strip()))
    span = start, start + len(operation[0].rstrip())
    yield from in_modified_call(Call(name, span, positional, named, has_keywords=True), gpu)


def _as_flydsl_passes(reading: Callable[[], Reading]) -> Reading:
    written = reading()
    value = written.value
    if value is None or "block" not in str(value.mode) or value["blgp"] not in _DROPPED_PATTERNS:
        return written
    passed = read(value.encoding, value.bits_with({"blgp": 0}), value.arch, value.mode)
    message = f"FlyDSL 0.5.0's wrapper passes blgp {value['blgp']} on as 0. Give it a #rocdl<mfma_perm_b> attribute."
    return Reading(passed, written.how, (*passed.findings, Finding("warning", "modifier-ignored", message)))


def in_flydsl_call(
    name: str, call: ast.Call, span: tuple[int, int], operand: Callable[[ast.expr], Argument], gpu: Target
) -> Iterator[Mention]:
    """A builder takes the result's type first, and a wrapper may take the rest as one list."""
    given = call.args if name == "perm_b32" else call.args[1:]
    is_wrapper = False
    if len(given) == 1 and isinstance(listed := given[0], ast.List | ast.Tuple):
        given, is_wrapper = listed.elts, True
    if any(isinstance(node, ast.Starred) for node in (*call.args, *given)) or not all(key.arg for key in call.keywords):
        return
    named = dict.fromkeys(_FP4_BY_DEFAULT.get(name, ()), operand(ast.copy_location(ast.Constant(_FP4), call)))
    for keyword in call.keywords:
        if not (isinstance(keyword.value, ast.Constant) and keyword.value.value is None):
            named[str(keyword.arg)] = operand(keyword.value)
    positional = list(map(operand, given))
    converts_blgp = is_wrapper and not any("#rocdl" in argument.text for argument in positional)
    for mention in in_modified_call(Call(name, span, positional, named), gpu):
        yield mention._replace(read=partial(_as_flydsl_passes, mention.read)) if converts_blgp else mention
