"""FlyDSL, changed so that a launch builds its MLIR and goes no further. All use of its private names is here."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from flyviz.lowering.worker import scripts

torch = scripts.install_torch()
os.environ.update(COMPILE_ONLY="1", FLYDSL_RUNTIME_ENABLE_CACHE="0", FLYDSL_AUTOTUNE="0")

import flydsl.compiler as flyc  # noqa: E402
import flydsl.expr as fx  # noqa: E402
from flydsl._mlir import ir  # noqa: E402
from flydsl._mlir.dialects import llvm, rocdl  # noqa: E402
from flydsl.autotune import Autotuner  # noqa: E402
from flydsl.compiler import jit_argument, jit_function  # noqa: E402
from flydsl.compiler.jit_function import JitFunction  # noqa: E402
from flydsl.compiler.kernel_function import KernelFunction  # noqa: E402
from flydsl.expr.meta import dsl_loc_tracing  # noqa: E402

__all__ = ["Autotuner", "JitFunction", "flyc", "fx", "torch"]


class Build(NamedTuple):
    module: str  # with its host code and its locations
    device_code: str  # with neither
    passes: list[str]
    llvm_options: dict[str, Any]
    dynamic_lds: dict[str, int | None]  # for each kernel; None where it is computed as the launcher runs


class _Built(BaseException):
    """Leaves FlyDSL once it has built a launcher's MLIR. `except Exception` lets it pass."""


_prepare, _launch = jit_function.MlirCompiler.prepare, JitFunction._compile_or_execute
_new_context, _from_dlpack = jit_function._create_mlir_context, flyc.from_dlpack
_made_ahead: list[Any] = []


def _bytes_added(launch: Any) -> int | None:
    if (size := launch.dynamicSharedMemorySize) is None:
        return 0
    is_constant = getattr(size.owner, "name", "") == "arith.constant"
    return int(size.owner.attributes["value"].value) if is_constant else None


def _dynamic_lds(host_code: list[Any]) -> dict[str, int | None]:
    sizes: dict[str, list[int | None]] = {}

    def visit(operation: Any) -> Any:
        if operation.name == "gpu.launch_func":
            kernel = ir.SymbolRefAttr(operation.attributes["kernel"]).value[-1]
            sizes.setdefault(kernel, []).append(_bytes_added(operation.opview))
        return ir.WalkResult.ADVANCE

    for function in host_code:
        function.walk(visit)
    return {
        kernel: None if None in amounts else max(filter(None, amounts), default=0) for kernel, amounts in sizes.items()
    }


def _stop(module: Any, **options: Any) -> NoReturn:
    _, config = _prepare(module, **options)
    parts = [child.operation for child in module.body.operations]
    text = module.operation.get_asm(enable_debug_info=True, assume_verified=True)
    kernels = (part.get_asm(assume_verified=True, use_local_scope=True) for part in parts if part.name == "gpu.module")
    dynamic_lds = _dynamic_lds([part for part in parts if part.name != "gpu.module"])
    raise _Built(Build(text, "".join(kernels), config.fragments[:-1], dict(config.llvm_opts or {}), dynamic_lds))


def _static_tensor(tensor: Any, **options: Any) -> Any:
    """A tensor with no data cannot go through DLPack."""
    return (flyc.from_torch_tensor if isinstance(tensor, torch.Tensor) else _from_dlpack)(tensor, **options)


def _untimed(tuner: Any, config: Any, args: Any, kwargs: Any) -> float:
    tuner._run_config(config, args, kwargs)
    return 1.0


jit_function.MlirCompiler.prepare = staticmethod(_stop)
jit_function._create_mlir_context = lambda: _made_ahead.pop() if _made_ahead else _new_context()
flyc.from_dlpack = jit_argument.from_dlpack = _static_tensor
Autotuner._bench_one = _untimed
Autotuner._save_disk_cache = lambda _: None  # nothing was timed, so no winner may be remembered
# MLIR's own builders take the kernel's first line, and a wait is matched with its source by line.
for _builder in (llvm.InlineAsmOp, *(getattr(rocdl, name) for name in dir(rocdl) if name.endswith("cntOp"))):
    _builder.__init__ = dsl_loc_tracing(_builder.__init__)


def make_context_ahead() -> None:
    """In the server, so that each fork has one without the wait."""
    _made_ahead.append(_new_context())


def build(launcher: Any, args: Any, kwargs: Any) -> Build:
    try:
        _launch(launcher, args, kwargs, execute=False)
    except _Built as built:
        result: Build = built.args[0]
    return result


def hints(launcher: Any) -> Any:
    return launcher._effective_compile_hints()


def captured(function: Any) -> dict[str, Any]:
    """The variables of its builder that a function uses."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # set only in a branch that the builder did not take
            values[name] = cell.cell_contents
    return values


def builder_variables(launcher: Any) -> dict[str, Any]:
    """Those that a launcher or its kernels use."""
    variables = captured(launcher.func)
    for kernel in [value for value in variables.values() if isinstance(value, KernelFunction)]:
        variables |= captured(kernel._func)
    return variables


def on_launch(take: Callable[[Any, Any, Any], None]) -> None:
    """`take` gets each launcher that is called, with its arguments."""

    def launch(launcher: Any, args: Any, kwargs: Any, return_compiled: bool = False, **_: Any) -> Any:
        if ir.Context.current is not None:  # a helper, called while a kernel is being built
            return launcher.func(*args, **kwargs)
        take(launcher, args, kwargs)
        return (lambda *_: None) if return_compiled else None

    JitFunction._compile_or_execute = launch
