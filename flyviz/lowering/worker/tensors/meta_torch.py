"""The real torch, with every tensor on its `meta` device, which holds no data, and saying that it is on the GPU."""

from collections.abc import Callable
from typing import Any

import torch
import torch._dynamo  # many operations on `meta` import it, which would cost every worker seconds
import torch.testing
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors

from flyviz.lowering.worker.tensors.torch_devices import ADDRESS

_GPU = torch.device("cuda", 0)
_ANSWERS: dict[Any, Callable[[Any], Any]] = {
    torch.Tensor.device.__get__: lambda _: _GPU,
    torch.Tensor.is_cuda.__get__: lambda _: True,
    torch.Tensor.get_device: lambda _: 0,
    torch.Tensor.data_ptr: lambda tensor: ADDRESS + tensor.storage_offset() * tensor.element_size(),
}
_MOVES = (torch.Tensor.cuda, torch.Tensor.cpu, torch.Tensor.pin_memory)


class _WithoutData(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if function in _ANSWERS:
            return _ANSWERS[function](args[0])
        if function in _MOVES:
            return args[0].to("meta")
        if function is torch.Tensor.to:
            args = ["meta" if isinstance(argument, str | int | torch.device) else argument for argument in args[:2]] + [
                *args[2:]
            ]
        if "device" in kwargs or function in _device_constructors():
            kwargs["device"] = "meta"
        kwargs.pop("pin_memory", None)
        return function(*args, **kwargs)


def install() -> Any:
    _WithoutData().__enter__()
    return torch
