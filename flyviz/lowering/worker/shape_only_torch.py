"""Stands in for torch in a FlyDSL snippet. A compiler needs a tensor's type and layout, never its data."""

import math
from collections.abc import Sequence
from contextlib import nullcontext as no_grad  # noqa: F401
from functools import partial, partialmethod
from types import SimpleNamespace
from typing import Any, NamedTuple


class dtype(NamedTuple):
    name: str  # MLIR's
    itemsize: int


DTYPES = {
    "float16": dtype("f16", 2),
    "bfloat16": dtype("bf16", 2),
    "float32": dtype("f32", 4),
    "float64": dtype("f64", 8),
    "bool": dtype("i1", 1),
    "uint8": dtype("u8", 1),
    **{f"int{bits}": dtype(f"i{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"float8_{kind.lower()}": dtype(f"f8{kind}", 1) for kind in ("E5M2", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ")},
}
_NICKNAMES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}


def _sizes(given: Sequence[Any]) -> tuple[int, ...]:
    return tuple(given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given)


class Tensor:
    def __init__(self, shape: Sequence[int], kind: dtype, strides: Sequence[int] | None = None) -> None:
        self.shape, self.dtype, self.device, self.ndim = tuple(shape), kind, "cuda", len(shape)
        self._strides = tuple(strides or (math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    def __repr__(self) -> str:
        return "x".join([*map(str, self.shape), self.dtype.name])

    def stride(self, axis: int | None = None) -> Any:
        return self._strides if axis is None else self._strides[axis]

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def data_ptr(self) -> int:
        return 1 << 20

    def to(self, *given: Any, **named: Any) -> "Tensor":
        kind = next((each for each in (*given, *named.values()) if isinstance(each, dtype)), self.dtype)
        return Tensor(self.shape, kind, self._strides)

    def contiguous(self) -> "Tensor":
        return Tensor(self.shape, self.dtype)

    def view(self, *given: Any) -> "Tensor":
        if isinstance(given[0], dtype):
            return Tensor((*self.shape[:-1], self.shape[-1] * self.dtype.itemsize // given[0].itemsize), given[0])
        sizes = _sizes(given)
        return Tensor([self.numel() // -math.prod(sizes) if size == -1 else size for size in sizes], self.dtype)

    def permute(self, *given: Any) -> "Tensor":
        order = _sizes(given)
        return Tensor([self.shape[axis] for axis in order], self.dtype, [self._strides[axis] for axis in order])

    def t(self) -> "Tensor":
        return self.permute(1, 0)

    def __getitem__(self, index: Any) -> "Tensor":
        if isinstance(index, Tensor):
            return Tensor((*index.shape, *self.shape[1:]), self.dtype)
        chosen = index if isinstance(index, tuple) else (index,)
        chosen += (slice(None),) * (self.ndim - len(chosen))
        axes = [
            (range(size)[each], stride) for each, size, stride in zip(chosen, self.shape, self._strides, strict=True)
        ]
        kept = [(len(span), stride * span.step) for span, stride in axes if isinstance(span, range)]
        return Tensor([size for size, _ in kept], self.dtype, [stride for _, stride in kept])

    def __matmul__(self, other: "Tensor") -> "Tensor":
        return Tensor((*self.shape[:-1], *other.shape[1:][-1:]), self.dtype)

    def _same(self, *_: Any, **__: Any) -> "Tensor":
        return self

    T = property(t)
    reshape, flatten = view, partialmethod(view, -1)
    cuda = cpu = clone = detach = zero_ = fill_ = uniform_ = normal_ = __setitem__ = _same
    __add__ = __sub__ = __mul__ = __truediv__ = __mod__ = __radd__ = __rmul__ = __neg__ = _same

    def __getattr__(self, name: str) -> Any:
        if kind := DTYPES.get(_NICKNAMES.get(name, name)):
            return partial(self.to, kind)
        raise AttributeError(_lacking(f"Tensor.{name}"))


def _lacking(name: str) -> str:
    return (
        f"flyviz runs snippets without torch, and its stand-in has no {name}. Drop the host code, and pass `arguments`"
    )


def empty(*sizes: Any, dtype: dtype | None = None, size: Sequence[int] = (), **_: Any) -> Tensor:
    return Tensor(size or _sizes(sizes), dtype or DTYPES["float32"])


def full(size: Sequence[int], _value: Any, **options: Any) -> Tensor:
    return empty(size, **options)


def randint(*given: Any, dtype: dtype = DTYPES["int64"], **options: Any) -> Tensor:
    return empty(given[-1], dtype=dtype, **options)


def arange(*bounds: int, dtype: dtype = DTYPES["int64"], **_: Any) -> Tensor:
    return empty(len(range(*bounds)), dtype=dtype)


def tensor(values: Sequence[Any], dtype: dtype | None = None, **_: Any) -> Tensor:
    shape, first = [], values
    while isinstance(first, Sequence):
        shape.append(len(first))
        first = first[0]
    return empty(shape, dtype=dtype or DTYPES["int64" if isinstance(first, int) else "float32"])


def empty_like(other: Tensor, *_: Any, **options: Any) -> Tensor:
    return other.to(**options)


def _nothing(*_: Any, **__: Any) -> None:
    return None


def allclose(*_: Any, **__: Any) -> bool:
    """Lets a script get past its own checks, to its next launch."""
    return True


class _Stream:
    cuda_stream = 0


zeros = ones = rand = randn = empty
zeros_like = ones_like = rand_like = randn_like = full_like = empty_like
randperm, equal = arange, allclose
device = manual_seed = set_default_device = _nothing
cuda = SimpleNamespace(Stream=_Stream, current_stream=_Stream, synchronize=_nothing, is_available=lambda: True)


def __getattr__(name: str) -> dtype:
    if kind := DTYPES.get(_NICKNAMES.get(name, name)):
        return kind
    raise AttributeError(_lacking(f"torch.{name}"))
