"""The Python worker: runs a FlyDSL snippet with no GPU, and hands over the MLIR that its launchers build."""

import builtins
import inspect
import linecache
import os
import re
import sys
import textwrap
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.jobs import Job, Traced
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.panes import source_line
from flyviz.lowering.worker import scripts

torch = scripts.install_torch()
os.environ.update(COMPILE_ONLY="1", FLYDSL_RUNTIME_ENABLE_CACHE="0")

import flydsl.compiler as flyc  # noqa: E402
import flydsl.expr as fx  # noqa: E402
from flydsl._mlir import ir  # noqa: E402
from flydsl.compiler import jit_function  # noqa: E402
from flydsl.compiler.jit_argument import TorchTensorJitArg  # noqa: E402

_DEFAULT_SHAPES = ("1024", "256x256")
_DEFAULT_COUNT = 64
_REPEAT_SECONDS = 0.25
_ELEMENTS = {"f32": ".Float32", "f16": ".Float16", "bf16": ".BFloat16"}  # the default is the one most mentioned


class _Built(BaseException):
    """Leaves FlyDSL once it has built a launcher's MLIR. `except Exception` lets it pass."""


class _Enough(BaseException):
    """Stops a script that keeps repeating its launches."""


def _stop(module: str, *, func_name: str, config: Any) -> NoReturn:
    raise _Built(module, config)


def _static_tensor(tensor: Any, **options: Any) -> Any:
    return TorchTensorJitArg(tensor, dynamic_layout=False, **options)


jit_function.MlirCompiler.compile = staticmethod(_stop)
jit_function._artifact_cache_key = lambda *_, **__: ""  # hashes every library; nothing is cached here
flyc.from_dlpack = _static_tensor
_new_context = jit_function._create_mlir_context
_made_ahead: list[Any] = []  # by the server, so that each fork has one without the wait
jit_function._create_mlir_context = lambda: _made_ahead.pop() if _made_ahead else _new_context()
_flydsl_call = jit_function.JitFunction._compile_or_execute


def _tensor(name: str, text: str) -> torch.Tensor:
    *sizes, element = text.split("x")
    names = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
    kind = re.sub(r"^[a-z]+", lambda found: names[found[0]], element)
    return torch.empty([int(size) for size in sizes], dtype=getattr(torch, kind))


def _default(parameter: inspect.Parameter, tensor_type: str) -> Any:
    annotation = parameter.annotation
    words = getattr(annotation, "__name__", "") + str(annotation)
    if "Stream" in words:
        return fx.Stream(None)
    if "Pointer" in words:
        return flyc.from_c_void_p(fx.Float32, 1 << 20)
    if "Tensor" in words or annotation is parameter.empty:
        return _tensor(parameter.name, tensor_type)
    for hint, value in (("bool", True), ("float", 1.0), ("int", _DEFAULT_COUNT), ("constexpr", _DEFAULT_COUNT)):
        if hint in words.lower():
            return value
    raise LoweringError(f"flyviz has no default for the launcher's {parameter.name}; pass it in `arguments`.")


class _Launches:
    """Takes the place of FlyDSL's launch: keeps what each launcher builds, with the user's arguments put in."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.arguments, self.unused = arguments, set(arguments)
        self.built: dict[Any, tuple[str, Any]] = {}
        self.failed = False
        self.deadlines: dict[Any, float] = {}

    def __call__(self, launcher: Any, args: Any, kwargs: Any, **_: Any) -> Any:
        if ir.Context.current is not None:  # a helper, called while a kernel is being built
            return launcher.func(*args, **kwargs)
        if launcher in self.built:
            if time.monotonic() > self.deadlines.setdefault(launcher, time.monotonic() + _REPEAT_SECONDS):
                raise _Enough("it kept repeating a launch")
            return None
        bound = inspect.signature(launcher.func).bind_partial(*args, **kwargs)
        for name, parameter in bound.signature.parameters.items():
            if name in self.arguments:
                value, is_tensor = self.arguments[name], "Constexpr" not in str(parameter.annotation)
                bound.arguments[name] = _tensor(name, value) if isinstance(value, str) and is_tensor else value
                self.unused.discard(name)
        self.failed = True
        try:
            _flydsl_call(launcher, bound.args, bound.kwargs, execute=False)
        except _Built as built:
            self.built[launcher], self.failed = built.args, False


def _launch(launcher: Any, source: str, given: dict[str, Any], findings: list[Finding]) -> None:
    """Calls a launcher that the snippet did not, trying the default shapes in turn."""
    element = max(_ELEMENTS, key=lambda name: source.count(_ELEMENTS[name]))
    parameters = inspect.signature(launcher.func, eval_str=True).parameters.values()
    failures = []
    for shape in _DEFAULT_SHAPES:
        assumed = {
            p.name: _default(p, f"{shape}x{element}")
            for p in parameters
            if p.name not in given and p.default is p.empty
        }
        try:
            launcher(**assumed)
        except Exception as error:
            failures.append(error)
            continue
        if stated := ", ".join(f"{k}={v}" for k, v in assumed.items() if isinstance(v, torch.Tensor | int | float)):
            message = f"{launcher.func.__name__} was lowered with {stated}. Pass `arguments` to choose others."
            findings.append(Finding("note", "assumed-arguments", message))
        return
    raise failures[0]


def _importer(findings: list[Finding]) -> Callable[..., Any]:
    """`import`, but a missing module's functions may still prepare host tensors, as FlyDSL's examples have it."""

    def forgiving(name: str, *more: Any, **options: Any) -> Any:
        try:
            return builtins.__import__(name, *more, **options)
        except (ImportError, AttributeError) as error:
            if name.startswith("flydsl"):
                raise
            cause = error

        def same_tensor(*given: Any, **_: Any) -> torch.Tensor:
            if ir.Context.current is not None or not (given and isinstance(given[0], torch.Tensor)):
                raise cause
            message = f"{name} could not be imported, so its function was taken to keep its tensor's type, {given[0]}."
            findings.append(Finding("warning", "missing-module", message))
            return given[0]

        stand_in = ModuleType(name)
        stand_in.__dict__["__getattr__"] = lambda _: same_tensor
        return stand_in

    return forgiving


def _run(job: Job, arguments: dict[str, Any], findings: list[Finding]) -> list[tuple[str, Any]]:
    source = textwrap.dedent(job.source) + "\n"
    linecache.cache[SNIPPET] = len(source), None, source.splitlines(keepends=True), SNIPPET  # FlyDSL rereads it
    launches = _Launches(arguments)
    jit_function.JitFunction._compile_or_execute = lambda *given, **named: launches(*given, **named)
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__dict__.update(
        __file__=SNIPPET, fx=fx, flyc=flyc, __builtins__={**vars(builtins), "__import__": _importer(findings)}
    )
    stopped_at, cause = None, ""
    try:
        exec(compile(source, SNIPPET, "exec"), vars(main))
    except BaseException as error:
        # Code after a launch reads results that were never computed, so its failure is none of the kernel's.
        if launches.failed or not launches.built:
            raise
        stopped_at, cause = _line(error), str(error)[:200] or type(error).__name__
    jits = list(dict.fromkeys(each for each in vars(main).values() if isinstance(each, jit_function.JitFunction)))
    launchers = [each for each in jits if "launch" in inspect.getsource(each.func)] or jits[-1:]
    if not launches.built:
        if not launchers:
            raise LoweringError("The snippet has no launcher: add a @flyc.jit function that launches the @flyc.kernel.")
        for launcher in launchers:
            _launch(launcher, source, arguments, findings)
    elif stopped_at:
        missed = ", ".join(each.func.__name__ for each in launchers if each not in launches.built)
        message = f"With no GPU, the script stopped here ({cause}). Not lowered: {missed or 'any later launch'}."
        findings.append(Finding("warning" if missed else "note", "launch-not-reached", message, stopped_at))
    if launches.unused:
        raise LoweringError(f"No launcher has an argument named {min(launches.unused)}.")
    return list(launches.built.values())


def _line(error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == SNIPPET:
        return error.lineno
    frames = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == SNIPPET]
    return source_line(str(error.__cause__ or error)) or (frames[-1] if frames else None)


def trace(job: Job, arguments: dict[str, Any], folder: str) -> Traced:
    os.environ.update(FLYDSL_GPU_ARCH=job.arch, ARCH=job.arch)
    sys.path.insert(0, folder)
    sys.argv = [SNIPPET]
    findings: list[Finding] = []
    try:
        launches = _run(job, arguments, findings)
    except LoweringError:
        raise
    except SystemExit as error:
        raise LoweringError("The snippet exits before it launches a kernel.", _line(error)) from None
    except BaseException as error:
        cause = (
            getattr(error, "msg", None)
            or str(error)
            or "it ran past the limit on memory" * isinstance(error, MemoryError)
        )
        raise LoweringError(f"{type(error).__name__}: {cause[:600]}", _line(error)) from None
    config = launches[0][1]
    return Traced([module for module, _ in launches], config.fragments[:-1], dict(config.llvm_opts or {}), findings)


def warm_up() -> None:
    from flyviz.lowering.examples import EXAMPLES

    trace(Job("flydsl", EXAMPLES["FlyDSL kernel"].source, "gfx942", 64, 2), {}, "")
    sys.path.pop(0)
    _made_ahead.append(_new_context())
