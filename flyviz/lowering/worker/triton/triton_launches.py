"""Stands between a script and Triton's launch: puts in the user's `arguments`, keeps failures, and sets limits."""

import copy
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import triton.testing
from triton.backends.amd.compiler import HIPOptions
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.errors import OutOfResources
from triton.runtime.jit import JITFunction

from flyviz.findings import Finding, LoweringError, Severity
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.worker.tensors.shape_only_torch import lacking
from flyviz.lowering.worker.tensors.stand_in_torch import Placeholder
from flyviz.lowering.worker.tensors.tensor_types import tensor_of
from flyviz.lowering.worker.triton import triton_errors
from flyviz.lowering.worker.triton.triton_driver import time_once
from flyviz.lowering.worker.triton.triton_kernels import Kernels
from flyviz.lowering.worker.triton.triton_variants import line_of

MAX_KERNELS = 16
MAX_CONFIGURATIONS = 8  # of one autotuned launch
_MAX_REPEATS = 1000
_TIMERS = "do_bench", "do_bench_cudagraph", "do_bench_proton", "do_bench_cudagraph_proton"


class Enough(BaseException):
    """Stops a script at a limit. `except Exception` lets it pass."""

    def __init__(self, why: str, severity: Severity = "warning") -> None:
        super().__init__(why)
        self.severity = severity


class Failure(NamedTuple):
    kernel: str
    error: LoweringError

    def as_finding(self) -> Finding:
        message = f"{self.kernel} failed, and the script went on without it. {self.error}"
        return Finding("warning", "launch-failed", message, self.error.line)


def innermost(kernel: Any) -> JITFunction:
    """Below the autotuner and the heuristics."""
    while not isinstance(kernel, JITFunction):
        kernel = kernel.fn
    return kernel


def _sweep(mark: triton.testing.Mark, *_: Any, **options: Any) -> None:
    """A `perf_report`'s launches, without the plots and files of times that were never measured."""
    for option in ("show_plots", "print_data", "save_path", "return_df", "diff_col", "save_precision"):
        options.pop(option, None)
    for benchmark in mark.benchmarks if isinstance(mark.benchmarks, list | tuple) else [mark.benchmarks]:
        for x in benchmark.x_vals:
            values = x if isinstance(x, list | tuple) else [x] * len(benchmark.x_names)
            for line in benchmark.line_vals:
                point = dict(zip(benchmark.x_names, values, strict=True)) | {benchmark.line_arg: line}
                mark.fn(**point, **benchmark.args, **options)


def _intercept(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` gets the original method first."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: replacement(original, *args, **kwargs))


class Launches:
    def __init__(self, order: Order, kernels: Kernels) -> None:
        self._order, self._kernels = order, kernels
        self.unused = set(order.arguments)
        self.failures: dict[BaseException, Failure] = {}  # by what Triton raised
        self.findings: list[Finding] = []
        self._repeats = 0
        self._slowest = 0.0
        self._deadline = time.monotonic() + 0.8 * order.timeout

    def install(self) -> None:
        _intercept(Autotuner, "run", self._tune)
        _intercept(Autotuner, "prune_configs", self._prune)
        _intercept(Heuristics, "run", self._pass_on)
        _intercept(JITFunction, "run", self._launch)
        _intercept(JITFunction, "_do_compile", self._compile)
        vars(triton.testing).update(dict.fromkeys(_TIMERS, time_once))
        triton.testing.Mark.run = _sweep

    def _given(self, kernel: Any) -> Mapping[str, Any]:
        function = innermost(kernel)
        names = self._order.arguments.keys() & {*function.arg_names, *HIPOptions.__dataclass_fields__}
        self.unused -= names
        given = {name: self._order.arguments[name] for name in names}
        for parameter in function.params:
            if isinstance(text := given.get(parameter.name), str) and not parameter.is_constexpr:
                given[parameter.name] = tensor_of(parameter.name, text)
        return given

    def _pass_on(self, run: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Only replaces, as a layer below may be the one to supply a name."""
        given = self._given(kernel)
        named = (given.get(name, value) for name, value in zip(kernel.arg_names, args, strict=False))
        kwargs = {name: given.get(name, value) for name, value in kwargs.items()}
        return run(kernel, *named, *args[len(kernel.arg_names) :], **kwargs)

    def _tune(self, run: Callable[..., Any], tuner: Autotuner, /, *args: Any, **kwargs: Any) -> Any:
        if given := self._given(tuner):
            tuner.configs = list(dict.fromkeys(_fixed(config, given) for config in tuner.configs))
        return self._pass_on(run, tuner, *args, **kwargs)

    def _prune(self, prune: Callable[..., Any], tuner: Autotuner, kwargs: Any) -> Any:
        configs = list(prune(tuner, kwargs))
        if len(configs) > MAX_CONFIGURATIONS:
            function = innermost(tuner)
            message = (
                f"Only the first {MAX_CONFIGURATIONS} of {function.__name__}'s {len(configs)} configurations were "
                "lowered. To see another, pass its values in `arguments`."
            )
            self.findings.append(Finding("warning", "configurations-left-out", message, line_of(function)))
        return configs[:MAX_CONFIGURATIONS]

    def _launch(self, run: Callable[..., Any], function: JITFunction, /, *args: Any, **kwargs: Any) -> Any:
        self._repeats += 1
        if self._repeats > _MAX_REPEATS:
            raise Enough(f"it repeated its launches {_MAX_REPEATS} times", "note")
        by_position = function.arg_names[: len(args)]
        kwargs |= {name: value for name, value in self._given(function).items() if name not in by_position}
        for value in (*args, *kwargs.values()):
            if isinstance(value, Placeholder):  # as a constexpr, it would quietly make another kernel
                raise NotImplementedError(lacking(value.__name__))
        try:
            return self._pass_on(run, function, *args, **kwargs)
        except OutOfResources:
            raise  # it did compile, and `Kernels` says that it is too big
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".replace("dynamic_func()", function.__name__)
            failure = LoweringError(f"The launch of {function.__name__} fails. {cause[:600]}")
            self.failures.setdefault(error, Failure(function.__name__, failure))
            raise

    def _compile(self, compile: Callable[..., Any], function: JITFunction, /, *args: Any) -> Any:
        start, self._repeats = time.monotonic(), 0
        if len(self._kernels.compiled) >= MAX_KERNELS:
            raise Enough(f"{MAX_KERNELS} kernels are the limit; choose among them with `call` or `arguments`")
        if self._kernels.compiled and start + 2 * self._slowest > self._deadline:
            raise Enough(f"more kernels would not fit in the `timeout` of {self._order.timeout:g} s")
        mark = triton_errors.printed_so_far()
        try:
            return compile(function, *args)
        except Exception as error:  # which goes on as it is, since the autotuner or the script may expect it
            _key, _signature, _device, constants, *_ = args
            values = [f"{function.arg_names[path[0]]}={value}" for path, value in constants.items() if len(path) == 1]
            variant = f"{function.__name__}({', '.join(values)})"
            self.failures[error] = Failure(variant, triton_errors.explained(error, mark, self._order))
            raise
        finally:
            self._slowest = max(self._slowest, time.monotonic() - start)


def _fixed(config: triton.Config, given: Mapping[str, Any]) -> triton.Config:
    config = copy.copy(config)
    config.kwargs = {name: given.get(name, value) for name, value in config.kwargs.items()}
    vars(config).update({name: given[name] for name in given.keys() & {"num_warps", "num_stages", "num_ctas"}})
    return config
