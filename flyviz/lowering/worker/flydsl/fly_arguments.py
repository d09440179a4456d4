"""Values for a launcher's parameters: those that the user names in `arguments`, and defaults for the rest."""

import inspect
import re
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from flyviz.findings import LoweringError
from flyviz.lowering.worker.flydsl.fly_hooks import flyc, fx, torch
from flyviz.lowering.worker.tensors.tensor_types import ELEMENTS, parsed, tensor_of
from flyviz.lowering.worker.tensors.torch_devices import ADDRESS

SHAPES = ("1024", "256x256")
_COUNT = 64
_IN_FLYDSL = {"bf16": "BFloat16", "i1": "Boolean", "u8": "Uint8"}


def _in_flydsl(element: str) -> str:
    return _IN_FLYDSL.get(element) or {"f": "Float", "i": "Int"}[element[0]] + element[1:]


def usual_element(source: str, call: str) -> str:
    """The first float type that `call` names, or else the one that the source mentions most."""
    if named := re.search(r"""['"](bf16|fp?16|fp?32)['"]""", call):
        return named[1].replace("p", "")
    return max(("f32", "f16", "bf16"), key=lambda name: source.count("." + _in_flydsl(name)))


def _kind(parameter: Parameter) -> str:
    return getattr(parameter.annotation, "__name__", "") + str(parameter.annotation)


def is_constant(parameter: Parameter) -> bool:
    return "Constexpr" in _kind(parameter)


def value_of(parameter: Parameter, given: Any) -> Any:
    """A type such as '128x64xf16' becomes a tensor, or a pointer to its element."""
    if "Stream" in _kind(parameter) and given is None:
        return fx.Stream(None)
    if not isinstance(given, str) or is_constant(parameter):
        return given
    if "Pointer" in _kind(parameter):
        return flyc.from_c_void_p(getattr(fx, _in_flydsl(parsed(parameter.name, given)[1])), ADDRESS)
    return tensor_of(parameter.name, given)


def _default(parameter: Parameter, tensor_type: str) -> Any:
    kind = _kind(parameter)
    if "Stream" in kind:
        return None
    if "Pointer" in kind:
        return "f32"
    if "Tensor" in kind or parameter.annotation is parameter.empty:
        return tensor_type
    for hint, value in (("bool", True), ("float", 1.0), ("int", _COUNT), ("constexpr", _COUNT)):
        if hint in kind.lower() and "[str]" not in kind:
            return value
    raise LoweringError(f"flyviz has no default for the launcher's {parameter.name}; pass it in `arguments`.")


def defaults(signature: inspect.Signature, given: Mapping[str, Any], tensor_type: str) -> dict[str, Any]:
    """For each parameter that has no value yet, written as in `arguments`."""
    return {
        name: _default(parameter, tensor_type)
        for name, parameter in signature.parameters.items()
        if name not in given
        and parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def written(value: Any) -> str:
    """As in `arguments`, where it can be."""
    if isinstance(value, torch.Tensor):
        in_torch = str(value.dtype).removeprefix("torch.")
        element = next((name for name, torch_name in ELEMENTS.items() if torch_name == in_torch), in_torch)
        return "x".join([*map(str, value.shape), element])
    return repr(value) if isinstance(value, int | float | str | tuple) else ""
