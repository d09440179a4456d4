"""Values for a launcher's parameters: those that the user names in `arguments`, and defaults for the rest."""

import inspect
import re
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from flyviz.findings import LoweringError
from flyviz.lowering.worker.fly_hooks import flyc, fx, torch
from flyviz.lowering.worker.torch_devices import ADDRESS

SHAPES = ("1024", "256x256")
_COUNT = 64
_ELEMENTS = {  # by MLIR's name: torch's and FlyDSL's
    **{f"f{bits}": (f"float{bits}", f"Float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": (f"int{bits}", f"Int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f8{kind}": (f"float8_{kind.lower()}", f"Float8{kind}") for kind in ("E5M2", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ")},
    "bf16": ("bfloat16", "BFloat16"),
    "i1": ("bool", "Boolean"),
    "u8": ("uint8", "Uint8"),
}


def usual_element(source: str, call: str) -> str:
    """The first float type that `call` names, or else the one that the source mentions most."""
    if named := re.search(r"""['"](bf16|fp?16|fp?32)['"]""", call):
        return named[1].replace("p", "")
    return max(("f32", "f16", "bf16"), key=lambda name: source.count("." + _ELEMENTS[name][1]))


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
    found, is_pointer = re.fullmatch(r"((?:\d+x)*)(\w+)", given), "Pointer" in _kind(parameter)
    if not found or found[2] not in _ELEMENTS or not (found[1] or is_pointer):
        kinds = ", ".join(_ELEMENTS)
        raise LoweringError(f"Write {parameter.name}'s type like 128x64xf16, with one of {kinds}; not {given!r}.")
    in_torch, in_flydsl = _ELEMENTS[found[2]]
    if is_pointer:
        return flyc.from_c_void_p(getattr(fx, in_flydsl), ADDRESS)
    return torch.empty([int(size) for size in found[1].split("x")[:-1]], dtype=getattr(torch, in_torch))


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
        name: _default(each, tensor_type)
        for name, each in signature.parameters.items()
        if name not in given and each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def written(value: Any) -> str:
    """As in `arguments`, where it can be."""
    if isinstance(value, torch.Tensor):
        in_torch = str(value.dtype).removeprefix("torch.")
        element = next((name for name, each in _ELEMENTS.items() if each[0] == in_torch), in_torch)
        return "x".join([*map(str, value.shape), element])
    return repr(value) if isinstance(value, int | float | str | tuple) else ""
