"""Kernels that a file defines and does not launch: launches them with `arguments`, or says what to pass."""

from collections.abc import Mapping
from typing import Any

from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction

from flyviz.findings import LoweringError, listed
from flyviz.lowering.frontends import triton_offers
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.worker.scripts import Script
from flyviz.lowering.worker.triton.triton_launches import innermost
from flyviz.lowering.worker.triton.triton_variants import line_of

KERNEL = JITFunction | Autotuner | Heuristics
_MOST_OFFERS = 6


def kernels_in(script: Script) -> dict[str, Any]:
    """Those that it has defined so far."""
    values = {name: script.names.get(name) for name in triton_offers.kernels(script.source)}
    return {name: value for name, value in values.items() if isinstance(value, KERNEL)}


def _needed(kernel: Any) -> list[str]:
    """The parameters that nothing else gives a value."""
    supplied: set[str] = set()
    while not isinstance(kernel, JITFunction):
        supplied |= set(kernel.configs[0].all_kwargs() if isinstance(kernel, Autotuner) else kernel.values)
        kernel = kernel.fn
    return [
        parameter.name for parameter in kernel.params if not parameter.has_default and parameter.name not in supplied
    ]


def _what_to_pass(kernels: Mapping[str, Any], order: Order) -> LoweringError:
    offers = list(triton_offers.wrappers(order.source))[:_MOST_OFFERS]
    advice = "Pass a `call` that launches one, on tensors such as torch.empty(1024, dtype=torch.float16)"
    lines = [f"No Triton kernel was launched. {advice}{':' if offers else '.'}", *(f"  {offer}" for offer in offers)]
    if not kernels:
        return LoweringError("\n".join(lines))
    nearest = max(kernels, key=lambda name: len(order.arguments.keys() & _needed(kernels[name])))
    missing = listed(name for name in _needed(kernels[nearest]) if name not in order.arguments)
    lines.append(f"Or pass `arguments`, as numbers and tensor types such as '128x64xf16': {nearest} needs {missing}.")
    return LoweringError("\n".join(lines), line_of(innermost(kernels[nearest])))


def launch(kernels: Mapping[str, Any], order: Order) -> None:
    """Each one that has all its arguments in the order's. `Launches` puts the values in."""
    ready = [kernel for kernel in kernels.values() if order.arguments.keys() >= set(_needed(kernel))]
    if not ready:
        raise _what_to_pass(kernels, order)
    for kernel in ready:
        kernel[(1,)](**dict.fromkeys(_needed(kernel)))
