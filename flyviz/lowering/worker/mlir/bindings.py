"""The MLIR Python bindings, from flydsl or from elsewhere, and the few things that flyviz asks of them."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from flyviz.findings import LoweringError
from flyviz.lowering.panes import source_line

IS_FLYDSL = not os.environ.get("FLYVIZ_MLIR")
_PACKAGE = "flydsl._mlir" if IS_FLYDSL else "mlir"
ir: Any = importlib.import_module(f"{_PACKAGE}.ir")
_passes = importlib.import_module(f"{_PACKAGE}.passmanager")
_gpu = importlib.import_module(f"{_PACKAGE}._mlir_libs._mlirDialectsGPU")
_llvm = importlib.import_module(f"{_PACKAGE}._mlir_libs._mlirDialectsLLVM")
_fly = importlib.import_module(f"{_PACKAGE}._mlir_libs._mlirDialectsFly") if IS_FLYDSL else None

MISSING = {
    **({} if _fly else {"optimized": "these bindings cannot stop LLVM after its optimiser"}),
    **(
        {}
        if hasattr(_llvm, "translate_module_to_llvmir")
        else {"llvm": "these bindings lack translate_module_to_llvmir"}
    ),
}
_JOBS_PER_CONTEXT = 50
_errors: list[str] = []


@cache
def compiler_name() -> str:
    """The bindings have no call for their LLVM's version, so it is read from their libraries' names."""
    maps = Path("/proc/self/maps")
    match = re.search(r"/lib(?:LLVM|\w*PythonCAPI)\.so\.(\d+\.\d+\w*)", maps.read_text()) if maps.exists() else None
    version = f"LLVM {match[1]}" if match else "an LLVM of unknown version"
    return f"{version} ({'flydsl 0.5.0' if IS_FLYDSL else 'FLYVIZ_MLIR'})"


def _record(diagnostic: Any) -> bool:
    if diagnostic.severity == ir.DiagnosticSeverity.ERROR:
        _errors.append(f"{diagnostic.location}\t{diagnostic.message}")
    return True


def contexts() -> Iterator[Any]:
    """A context for each job. Making one takes milliseconds, and keeping one forever keeps all its attributes."""
    while True:
        context = ir.Context()
        context.enable_multithreading(False)  # threads would not survive a fork
        context.attach_diagnostic_handler(_record)
        yield from [context] * _JOBS_PER_CONTEXT


def _refusal(located: str, message: str) -> LoweringError:
    if "unrealized_conversion_cast" in message:
        message = "An operation or a type here has no lowering for this target."
    return LoweringError(message.split("\n")[0][:600], source_line(located))


@contextlib.contextmanager
def diagnostics() -> Iterator[None]:
    """Turns MLIR's first error into a LoweringError, even where a pass reported one and then succeeded."""
    _errors.clear()
    try:
        yield
    except ir.MLIRError as error:
        first = next(iter(error.error_diagnostics), None)
        if first or not _errors:
            raise _refusal(str(first.location), first.message) if first else LoweringError(str(error)) from None
    if _errors:
        raise _refusal(*_errors[0].split("\t", 1))


def parse(text: str, name: str) -> Any:
    with diagnostics():
        return ir.Operation.parse(text, source_name=name).operation


def run_passes(module: Any, *passes: str, verify_each: bool = True) -> None:
    ir.Context.current.emit_error_diagnostics = True
    try:
        with diagnostics():
            manager = _passes.PassManager.parse(f"builtin.module({','.join(passes)})")
            manager.enable_verifier(verify_each)
            manager.run(module.operation)
            if not verify_each:
                module.operation.verify()
    finally:
        ir.Context.current.emit_error_diagnostics = False


@cache
def has_pass(text: str) -> bool:
    try:
        _passes.PassManager.parse(f"any({text})")
    except ValueError:
        return False
    return True


def children(operation: Any) -> list[Any]:
    return [child.operation for child in operation.regions[0].blocks[0].operations]


def symbol_name(operation: Any) -> str:
    return str(ir.StringAttr(operation.attributes["sym_name"]).value)


def serialized(module: Any, options: str) -> list[bytes]:
    """What LLVM makes of each gpu.module."""
    copy = module.operation.clone()
    run_passes(copy, f"gpu-module-to-binary{{{options}}}")
    return [
        _gpu.ObjectAttr(child.attributes["objects"][0]).object for child in children(copy) if child.name == "gpu.binary"
    ]


def llvm_text(gpu_module: Any) -> str:
    """Segfaults where translation fails, so call it only after `serialized` has succeeded."""
    return str(_llvm.translate_module_to_llvmir(gpu_module))


@contextlib.contextmanager
def llvm_options(options: dict[str, Any]) -> Iterator[None]:
    """LLVM's options are global to the process, so they are put back."""
    setters = {name: getattr(_fly, f"set_llvm_option_{type(value).__name__}") for name, value in options.items()}
    before = {name: setters[name](name, value) for name, value in options.items()}
    try:
        yield
    finally:
        for name, value in before.items():
            setters[name](name, value)
