"""What a snippet needs beyond the wheel: ROCm's device library, and a lowering of gpu.subgroup_reduce.

Without ROCm, the library's commonest functions are written here with LLVM's own operations, and the result says so.
"""

import os
import re
from pathlib import Path
from typing import Any

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.panes import source_line
from flyviz.lowering.worker.mlir.bindings import children, ir, parse, symbol_name

INSTALLED = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "amdgcn", "bitcode").is_dir()
EXPANDED = "tanh,sinh,cosh,tan,asinh,acosh,atanh,powf,fpowi"
_ON_ANY_FLOAT = "floor ceil fabs sqrt"
_ON_NARROW_FLOATS = "sin cos exp exp2 log log2 log10"
# Code object version 5 puts each axis's workgroup count, then its workgroup size, in the hidden arguments.
_HIDDEN_ARGUMENTS = {"__ockl_get_num_groups": (0, "i32"), "__ockl_get_local_size": (12, "i16")}
_REDUCE = re.compile(
    r"(%[\w$.-]+) = gpu\.subgroup_reduce (\w+) (%[\w$.-]+)(?: uniform)?(?: cluster\(size = (\d+)\))? : "
    r"\(([if]32)\) -> \5"
)
_COMBINERS = {"add": "add{}", "mul": "mul{}", "and": "andi", "or": "ori", "xor": "xori"}


def note(what: str) -> Finding:
    message = f"Without ROCm's device library, {what} came from LLVM's own operations; a ROCm build will differ there."
    return Finding("note", "no-device-library", message)


def _definition(name: str) -> str | None:
    if name in _HIDDEN_ARGUMENTS:
        offset, kind = _HIDDEN_ARGUMENTS[name]
        return f"""llvm.func internal @{name}(%axis: i32) -> i64 {{
            %hidden = llvm.call_intrinsic "llvm.amdgcn.implicitarg.ptr"() : () -> !llvm.ptr<4>
            %first = llvm.getelementptr %hidden[{offset}] : (!llvm.ptr<4>) -> !llvm.ptr<4>, i8
            %place = llvm.getelementptr %first[%axis] : (!llvm.ptr<4>, i32) -> !llvm.ptr<4>, {kind}
            %size = llvm.load %place : !llvm.ptr<4> -> {kind}
            %wide = llvm.zext %size : {kind} to i64
            llvm.return %wide : i64 }}"""
    operation, _, kind = name.removeprefix("__ocml_").partition("_")
    if operation in _ON_ANY_FLOAT.split() or (operation in _ON_NARROW_FLOATS.split() and kind != "f64"):
        body = f"%y = llvm.intr.{operation}(%x) : ({kind}) -> {kind} llvm.return %y : {kind}"
        return f"llvm.func internal @{name}(%x: {kind}) -> {kind} {{ {body} }}"
    return None


def supply(gpu_module: Any, findings: list[Finding]) -> None:
    """Gives a body to each library function that the module only declares."""
    for function in [] if INSTALLED else children(gpu_module):
        name = symbol_name(function) if function.name == "llvm.func" else ""
        if name.startswith(("__ocml_", "__ockl_")) and not len(function.regions[0].blocks):
            if not (definition := _definition(name)):
                use = re.search(rf"call @{name}.*", gpu_module.get_asm(enable_debug_info=True, use_local_scope=True))
                message = f"This needs {name} from ROCm's device library. Install ROCm and set ROCM_PATH."
                raise LoweringError(message, source_line(use[0]) if use else None)
            ir.InsertionPoint(function).insert(parse(definition, "flyviz"))
            function.erase()
            findings.append(note(name))


def with_shuffles(text: str, wave_size: int, findings: list[Finding]) -> str:
    """Rewrites each 32-bit subgroup reduction, on its own line, as a butterfly of shuffles."""

    def butterfly(match: re.Match[str]) -> str:
        result, kind, value, cluster, element = match.groups()
        combine = _COMBINERS.get(kind, kind).format(element[0])
        own = f"%reduce{match.start()}"
        steps = [f"{own}_width = arith.constant {wave_size} : i32"]
        lanes = min(int(cluster or wave_size), wave_size)
        for distance in (1 << step for step in range(lanes.bit_length() - 1)):
            at, total = f"{own}_{distance}", result if 2 * distance == lanes else f"{own}_{distance}_total"
            steps += [
                f"{at} = arith.constant {distance} : i32",
                f"{at}_other:2 = gpu.shuffle xor {value}, {at}, {own}_width : {element}",
                f"{total} = arith.{combine} {value}, {at}_other#0 : {element}",
            ]
            value = total
        message = "gpu.subgroup_reduce was lowered to shuffles, which need every lane active. Other pipelines use DPP."
        findings.append(Finding("note", "reduce-expanded", message))
        return " ".join(steps)

    return _REDUCE.sub(butterfly, text)
