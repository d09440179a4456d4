"""Finds the encodings in FlyDSL's Python, by reading it and never by running it."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from flyviz.encodings.catalogue import build, encoding
from flyviz.scanners.asm_strings import AsmString
from flyviz.scanners.calls import Operand, in_call, in_descriptor_helper, magic_argument, scheduling_keywords
from flyviz.scanners.python.binder import Binder
from flyviz.scanners.python.folding import Folder, Typed, last_name
from flyviz.scanners.python.fragments import Fragment
from flyviz.scanners.python.inline_asm import ASSEMBLY_POSITIONS, asm_strings
from flyviz.scanners.python.scopes import Binding, Place, bindings_of
from flyviz.scanners.python.source import Source, argument
from flyviz.scanners.python.strings import Strings, is_a_string
from flyviz.syntax.constants import MAX_DEPTH, NotConstant, not_constant
from flyviz.syntax.mentions import Mention, Reading, access_kind
from flyviz.syntax.modifier_calls import in_constant, takes_modifiers
from flyviz.syntax.rocdl_modifiers import in_flydsl_call
from flyviz.targets import Target, named_in

_HELPER = (
    r"inline_asm(?:_elementwise)?|InlineAsmOp|buffer_(?:load|store)"
    r"|create_buffer_resource(?:_from_addr)?|make_buffer_(?:tensor|ptr)"
)
_CALL = re.compile(rf"(?:{_HELPER}|rocdl\w{{0,20}}\.\w{{1,80}}|s_wait\w{{1,40}})\s*\(")
_ONE_GPUS_MODULE = re.compile(r"[cr]dna\d")
GPU_TEST = re.compile(r"gfx|[cr]dna|(?<![a-z])arch|chip", re.I)
# The parameters of ROCDL's builders that lead up to an encoding, in an order that suits them all.
_KEYWORDS = (
    *("mask", "count", "bitfield", "priority", "id", "variant", "res", "old", "src", "offset"),
    *("dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl", "base", "stride", "num_records", "flags"),
)
_OPERATIONS = {"MakeBufferRsrcOp": "make_buffer_rsrc", "SWaitcntOp": "s_waitcnt"}
POLICY_KEYWORDS = ("aux", "cache_modifier")
_DESCRIPTOR_HELPERS = (
    "make_buffer_tensor",
    "make_buffer_ptr",
    "create_buffer_resource",
    "create_buffer_resource_from_addr",
)


def _is_of_interest(owner: str | None, name: str) -> bool:
    if re.search(rf"(?:{_HELPER})$", name) or "rocdl" in (owner or ""):
        return True
    return name.startswith("s_wait") and (owner is None or bool(_ONE_GPUS_MODULE.fullmatch(owner)))


def _is_unpacked(call: ast.Call) -> bool:
    return any(isinstance(node, ast.Starred) for node in call.args) or any(not given.arg for given in call.keywords)


def _refuse(text: str, cause: str) -> int:
    raise not_constant(text, cause)


class PythonFile:
    def __init__(self, text: str, gpu: Target) -> None:
        self.source, self._gpu, self._folder = Source(text), gpu, Folder()
        body = self.source.parse() or Fragment(self.source, _CALL).statements()
        self._binder = Binder(body, text, f"{_CALL.pattern}|s_wait", self._gpu_test)

    def _gpu_test(self, test: ast.expr) -> tuple[bool, bool]:
        written = self.source.written(test)
        if not GPU_TEST.search(written):
            return True, True
        return self._gpu.generation in named_in(written) and not re.search(r"\bnot\b|!=", written), False

    def calls(self) -> Iterator[tuple[str, ast.Call, Place]]:
        """Those of `rocdl`'s functions and of FlyDSL's helpers, each with its last name."""
        for node, place in self._binder.expressions:
            if isinstance(node, ast.Call) and (name := last_name(node.func)):
                owner = last_name(node.func.value) if isinstance(node.func, ast.Attribute) else None
                if _is_of_interest(owner, name):
                    yield name, node, place

    def asm_strings(self) -> Iterator[tuple[AsmString, Place]]:
        calls = ((call, place) for name, call, place in self.calls() if name in ASSEMBLY_POSITIONS)
        return asm_strings(calls, Strings(self.source, self._folder), self._binder)

    def _number(self, node: ast.expr, place: Place) -> int:
        try:
            value = self._folder.value(node, place)
        except NotConstant as cause:
            raise not_constant(self.source.written(node), str(cause)) from None
        if isinstance(value, Typed):
            return int(value.number)
        if not isinstance(value, int):
            raise not_constant(self.source.written(node), "it is not a whole number")
        return int(value)

    def _operand(self, node: ast.expr, place: Place) -> Operand:
        return Operand(self.source.written(node), "python", partial(self._number, node, place))

    def _is_none(self, node: ast.expr, place: Place) -> bool:
        try:
            return self._folder.value(node, place) is None
        except NotConstant:
            return False

    def _counts(self, call: ast.Call, place: Place) -> Reading:
        encoding("s_waitcnt").layout(self._gpu)
        given = (keyword for keyword in call.keywords if not self._is_none(keyword.value, place))
        counts = {
            str(keyword.arg): self._number(keyword.value, place)
            for keyword in given
            if keyword.arg not in ("loc", "ip")
        }
        return Reading(build("s_waitcnt", self._gpu, counts))

    def _in_descriptor_helper(self, name: str, call: ast.Call, place: Place) -> Iterator[Mention]:
        size = argument(call, 1 if name == "make_buffer_ptr" else None, "num_records_bytes")
        stride = argument(call, 1, "stride") if name == "create_buffer_resource" else None
        is_clamped = name.startswith("create") and size is not None and not self._is_typed(size, place)
        operands = [self._operand(node, place) if node else None for node in (stride, size)]
        return in_descriptor_helper(operands[0], operands[1], is_clamped, self.source.span(call), self._gpu)

    def _is_typed(self, node: ast.expr, place: Place) -> bool:
        try:
            return isinstance(self._folder.value(node, place), Typed)
        except NotConstant:
            return False

    def in_call(self, name: str, call: ast.Call, place: Place) -> Iterator[Mention]:
        span, gpu = self.source.span(call), self._gpu
        bindings = bindings_of(name, place)[:MAX_DEPTH] if isinstance(call.func, ast.Name) else []
        if name in _DESCRIPTOR_HELPERS:
            if all(isinstance(binding.value, ast.ImportFrom) for binding in bindings):
                yield from self._in_descriptor_helper(name, call, place)
            return
        name = _OPERATIONS.get(name, name)
        if name == "cluster_load_async_to_lds":
            if (mask := argument(call, 5, "mask")) and not self._is_none(mask, place):
                yield from in_constant("m0_cluster_load", self._operand(mask, place), span, gpu)
            return
        if takes_modifiers(name):
            yield from in_flydsl_call(name, call, span, partial(self._operand, place=place), gpu)
            return
        keywords = {given.arg: given.value for given in call.keywords if not self._is_none(given.value, place)}
        if policy := next((keywords[key] for key in POLICY_KEYWORDS if key in keywords), None):
            read = partial(self._operand(policy, place).read, "cache_policy", gpu, access_kind(name))
            yield Mention(*span, "cache_policy", read)
            return
        magic = magic_argument(name)
        if not magic or (magic[0] == "cache_policy" and len(call.args) != (7 if "lds" in name else 5)):
            return
        given = [*call.args, *(keywords[key] for key in _KEYWORDS if key in keywords)]
        if cause := _why_not_read(call, bindings):
            text = self.source.written(call)
            yield from in_call(name, [Operand(text, "python", partial(_refuse, text, cause))] * 4, span, gpu)
        elif name == "s_waitcnt" and not given:
            yield Mention(*span, name, partial(self._counts, call, place))
        elif magic[0].startswith("sched_") and given and isinstance(given[0], ast.Constant) and is_a_string(given[0]):
            yield Mention(*span, magic[0], partial(scheduling_keywords, magic[0], str(given[0].value), gpu))
        else:
            yield from in_call(name, [self._operand(node, place) for node in given], span, gpu)


def _why_not_read(call: ast.Call, bindings: list[Binding]) -> str:
    if _is_unpacked(call):
        return "its arguments are unpacked from a list or a dict"
    origins = [binding.value.module or "" if isinstance(binding.value, ast.ImportFrom) else "" for binding in bindings]
    is_rocdls = all(origin.endswith("rocdl") for origin in origins)
    if isinstance(call.func, ast.Attribute):
        owner = last_name(call.func.value)
        is_rocdls = "rocdl" in owner or not call.args  # `cdna3.s_waitcnt(1)` is vmcnt(1)
    return "" if is_rocdls else "the function is not `rocdl`'s own, and may take its arguments another way"


def in_python(text: str, gpu: Target) -> Iterator[Mention]:
    if not _CALL.search(text):
        return
    file = PythonFile(text, gpu)
    for name, call, place in file.calls():
        for mention in file.in_call(name, call, place):
            yield mention._replace(certain=place.block.is_for_this_gpu)
    for string, place in file.asm_strings():
        for mention in string.mentions(gpu):
            yield mention._replace(certain=mention.certain and place.block.is_for_this_gpu)
