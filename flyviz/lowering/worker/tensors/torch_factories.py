"""The stand-in's functions that make tensors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from flyviz.lowering.worker.tensors.shape_only_torch import DTYPES, Tensor, device, dtype

_BY_NUMPY_KIND = {"b": DTYPES["bool"], "i": DTYPES["int64"], "f": DTYPES["float32"]}


def empty(*sizes: Any, dtype: dtype | None = None, size: Sequence[int] = (), **_: Any) -> Tensor:
    shape = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], Sequence) else sizes
    return Tensor(size or shape, dtype or DTYPES["float32"])


def empty_strided(size: Sequence[int], stride: Sequence[int], dtype: dtype | None = None, **_: Any) -> Tensor:
    kind = dtype or DTYPES["float32"]
    last = sum((count - 1) * step for count, step in zip(size, stride, strict=True))
    return Tensor(size, kind, stride, room=(last + 1) * kind.itemsize)


def empty_like(other: Tensor, *_: Any, **options: Any) -> Tensor:
    return other.clone().to(**options)


def tensor(data: Any, dtype: dtype | None = None, **_: Any) -> Tensor:
    if isinstance(data, Tensor):
        return data.to(dtype)
    values = np.asarray(data)
    return Tensor(values.shape, dtype or _BY_NUMPY_KIND[values.dtype.kind])


def from_numpy(values: Any) -> Tensor:
    return Tensor(values.shape, DTYPES[values.dtype.name], [step // values.itemsize for step in values.strides])


def full(size: Sequence[int], fill_value: Any, **options: Any) -> Tensor:
    return Tensor(size, tensor(fill_value, **options).dtype)


def randint(*given: Any, dtype: dtype = DTYPES["int64"], size: Sequence[int] = (), **_: Any) -> Tensor:
    return Tensor(size or given[-1], dtype)


def arange(start: float, end: float | None = None, step: float = 1, **options: Any) -> Tensor:
    span = start if end is None else end - start
    return full([max(math.ceil(span / step), 0)], span * step, **options)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    shape = list(tensors[0].shape)
    shape[dim] = sum(part.shape[dim] for part in tensors)
    return Tensor(shape, tensors[0].dtype)


_FILLS = ("empty", "zeros", "ones", "rand", "randn")
NAMES: dict[str, Any] = {
    **DTYPES,
    **dict.fromkeys(_FILLS, empty),
    **{f"{fill}_like": empty_like for fill in (*_FILLS, "full")},
    **{factory.__name__: factory for factory in (empty_strided, tensor, from_numpy, full, randint, arange, cat)},
    "Tensor": Tensor,
    "dtype": dtype,
    "device": device,
    "Size": tuple,
    "as_tensor": tensor,
    "randperm": arange,
    "stack": lambda tensors, dim=0: cat([part.unsqueeze(dim) for part in tensors], dim),
    "is_tensor": lambda value: isinstance(value, Tensor),
}
