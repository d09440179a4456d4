"""Takes the place of FlyDSL's launch, and keeps each specialisation that a script asks for."""

import inspect
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from flyviz.findings import Finding, listed
from flyviz.lowering.jobs import Launched, Traced
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.worker import scripts
from flyviz.lowering.worker.flydsl import fly_arguments, fly_hooks
from flyviz.lowering.worker.flydsl.fly_arguments import written
from flyviz.lowering.worker.flydsl.fly_hooks import Build, torch

_MOST = 32
_TRUST_SECONDS = 0.25  # of rebuilding to no purpose, after which equal arguments are taken to build equal kernels
_WASTE_SECONDS = 3.0
_MOST_REPEATS = 5000


class Enough(BaseException):
    """Stops a script that keeps launching."""


class _Specialisation(NamedTuple):
    build: Build
    launcher: Any
    values: dict[str, str]  # of its arguments, its builder's variables and its hints
    line: int | None


def _fingerprint(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{written(value)}{value.stride()}"
    return repr(value.__cache_signature__() if hasattr(type(value), "__cache_signature__") else value)


def _call_key(launcher: Any, arguments: Mapping[str, Any]) -> tuple[Any, ...]:
    """A kernel may also read the module's variables."""
    variables = launcher.func.__globals__.items()
    numbers = [(name, value) for name, value in variables if name != "_" and isinstance(value, int | float | str)]
    return launcher, repr(fly_hooks.hints(launcher)), *map(_fingerprint, arguments.values()), *numbers


def _calling_line() -> int | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != SNIPPET:
        frame = frame.f_back
    return frame.f_lineno if frame else None


class Launches:
    def __init__(self, arguments: Mapping[str, Any], element: str) -> None:
        self.arguments, self.unused = arguments, set(arguments)
        self.kept: dict[str, _Specialisation] = {}
        self.launchers: set[Any] = set()
        self.failures: list[Exception] = []
        self.findings: list[Finding] = []
        self.may_assume = False  # values for the parameters that a call leaves out
        self._element = element
        self._calls: set[tuple[Any, ...]] = set()
        self._wasted, self._repeats = 0.0, 0  # since the last new specialisation

    def take(self, launcher: Any, args: Any, kwargs: Any) -> None:
        try:
            self.call(launcher.func.__name__, inspect.signature(launcher.func), args, kwargs, self._keeper(launcher))
        except Exception as error:
            self.failures.append(error)
            raise

    def call(
        self, name: str, signature: inspect.Signature, args: Any, kwargs: Any, launch: Callable[[Any], Any]
    ) -> None:
        """Gives `launch` the bound arguments, with the user's put in. Each default shape is tried in turn."""
        bound = signature.bind_partial(*args, **kwargs)
        chosen = {key: value for key, value in self.arguments.items() if key in signature.parameters}
        self.unused -= chosen.keys()
        if self.may_assume:  # `call` may write a tensor as `arguments` does
            chosen = {key: value for key, value in bound.arguments.items() if isinstance(value, str)} | chosen
        given, errors, before = {**bound.arguments, **chosen}, [], len(self.failures)
        for shape in fly_arguments.SHAPES:
            tensor_type = f"{shape}x{self._element}"
            assumed = fly_arguments.defaults(signature, given, tensor_type) if self.may_assume else {}
            for key, value in (assumed | chosen).items():
                bound.arguments[key] = fly_arguments.value_of(signature.parameters[key], value)
            try:
                launch(bound)
            except Exception as error:
                errors.append(error)
                if tensor_type in assumed.values():
                    continue
                break
            del self.failures[before:]
            if stated := ", ".join(f"{key}={value}" for key, value in assumed.items() if value is not None):
                message = f"{name} was lowered with {stated}. Pass `arguments` to choose others."
                self.findings.append(Finding("note", "assumed-arguments", message))
            return
        if assumed:
            errors[0].add_note(f"flyviz chose {listed(assumed)} for {name}; `arguments` gives others.")
        raise errors[0]

    def _keeper(self, launcher: Any) -> Callable[[inspect.BoundArguments], None]:
        return lambda bound: self._keep(launcher, bound)

    def _keep(self, launcher: Any, bound: inspect.BoundArguments) -> None:
        if self._wasted > _WASTE_SECONDS or self._repeats > _MOST_REPEATS:
            raise Enough("it kept repeating a launch")
        call_key, start = _call_key(launcher, bound.arguments), time.process_time()
        self._repeats += 1
        if call_key in self._calls and self._wasted > _TRUST_SECONDS:
            return
        build = fly_hooks.build(launcher, bound.args, bound.kwargs)
        self._calls.add(call_key)
        self._wasted += time.process_time() - start
        identity = repr(build._replace(module=""))
        if build.dynamic_lds and identity not in self.kept:
            if len(self.kept) == _MOST:
                raise Enough(f"flyviz lowers {_MOST} specialisations at most")
            values = {**fly_hooks.builder_variables(launcher), **bound.arguments, **fly_hooks.hints(launcher)}
            described = {name: written(value) for name, value in values.items()}
            self.kept[identity] = _Specialisation(build, launcher, described, _calling_line())
            self._wasted, self._repeats = 0.0, 0
        self.launchers.add(launcher)

    def _label(self, one: _Specialisation) -> str:
        """Its launcher, with the values that tell it from the others of that name."""
        name = one.launcher.func.__name__
        others = [launch.values for launch in self.kept.values() if launch.launcher.func.__name__ == name]
        differing = (key for key, value in one.values.items() if any(other.get(key) != value for other in others))
        return f"{name}({', '.join(f'{key}={one.values[key]}' for key in differing if one.values[key])})"

    def launched(self) -> Launched:
        """FlyDSL gives every specialisation of a kernel one name, so each after the first gets a number."""
        traces, findings, files = [], list(self.findings), set()
        sizes: dict[str, int | None] = {}
        for one in self.kept.values():
            module, names = one.build.module, []
            for kernel, size in one.build.dynamic_lds.items():
                numbered = (kernel, *(f"{kernel}_v{n}" for n in range(2, _MOST + 2)))
                names.append(next(candidate for candidate in numbered if candidate not in sizes))
                module = re.sub(rf'(@"?){re.escape(kernel)}(?![\w$.])', rf"\g<1>{names[-1]}", module)
                sizes[names[-1]] = size
            if len(self.kept) > 1:
                message = f"{self._label(one)} built {listed(names)}."
                findings.append(Finding("note", "specialisation", message, one.line))
            files.update(re.findall(r'"([^"\n]+)":\d+:\d', module))
            traces.append(Traced([module], one.build.passes, one.build.llvm_options))
        known = {kernel: size for kernel, size in sizes.items() if size is not None}
        return Launched(traces, findings, scripts.texts_of(sorted(files)), known)
