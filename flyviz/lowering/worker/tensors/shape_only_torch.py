"""The stand-in's tensors. A compiler needs a tensor's type and layout, never its data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import as_strided

from flyviz.lowering.worker.tensors.strides import view_strides, with_unit_axes
from flyviz.lowering.worker.tensors.torch_devices import ADDRESS


@dataclass(frozen=True, repr=False)
class dtype:
    name: str
    itemsize: int

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    @property
    def is_floating_point(self) -> bool:
        return "float" in self.name


_BYTES = {
    **{f"{kind}{bits}": bits // 8 for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float8_{kind}": 1 for kind in ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz", "e8m0fnu")},
    **{"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8, "bool": 1, "int4": 1, "float4_e2m1fn_x2": 1},
}
_NICKNAMES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}
DTYPES = {name: dtype(name, size) for name, size in _BYTES.items()}
DTYPES |= {nickname: DTYPES[name] for nickname, name in _NICKNAMES.items()}


class device:
    def __init__(self, type: Any = "cuda", index: int | None = None) -> None:
        self.type, self.index = "cuda", 0  # as every tensor is

    def __repr__(self) -> str:
        return "cuda:0"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device)

    def __hash__(self) -> int:
        return 0


def lacking(name: str) -> str:
    return f"torch is not installed, and flyviz's stand-in has no {name}. Install torch, or drop the host code"


def _sizes(given: Sequence[Any]) -> tuple[int, ...]:
    return tuple(given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given)


def _promoted(first: dtype, second: dtype) -> dtype:
    if {first.name, second.name} == {"float16", "bfloat16"}:
        return DTYPES["float32"]
    return max(first, second, key=lambda kind: (kind.is_floating_point, kind.name != "bool", kind.itemsize))


class Tensor:
    """`strides` and `offset` count elements. `room` is the bytes of the storage that it is a view of."""

    device, is_cuda, requires_grad = device(), True, False

    def __init__(
        self, shape: Sequence[int], kind: dtype, strides: Sequence[int] = (), offset: int = 0, room: int = 0
    ) -> None:
        self.shape, self.dtype, self.ndim = tuple(shape), kind, len(shape)
        self._strides = tuple(strides or (math.prod(shape[axis + 1 :]) for axis in range(len(shape))))
        self._offset, self._room = offset, room or self.numel() * kind.itemsize

    def __repr__(self) -> str:
        return f"tensor(size={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def stride(self, dim: int | None = None) -> Any:
        return self._strides if dim is None else self._strides[dim]

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def storage_offset(self) -> int:
        return self._offset

    def data_ptr(self) -> int:
        return ADDRESS + self._offset * self.dtype.itemsize

    def untyped_storage(self) -> Any:
        return SimpleNamespace(size=lambda: self._room, nbytes=lambda: self._room, data_ptr=lambda: ADDRESS)

    def is_contiguous(self) -> bool:
        return bool(self._layout().flags.c_contiguous)

    def contiguous(self) -> "Tensor":
        return self if self.is_contiguous() else Tensor(self.shape, self.dtype)

    def _copy(self, kind: dtype) -> "Tensor":
        """As in torch, a copy has no gaps, and keeps the order of the axes in memory."""
        order = sorted(range(self.ndim), key=lambda axis: -(self._strides[axis] or math.inf))
        return Tensor([self.shape[axis] for axis in order], kind).permute([*map(order.index, range(self.ndim))])

    def clone(self, *_: Any, **__: Any) -> "Tensor":
        return self._copy(self.dtype)

    def to(self, *given: Any, **named: Any) -> "Tensor":
        kinds = (argument.dtype if isinstance(argument, Tensor) else argument for argument in (*given, *named.values()))
        kind = next((candidate for candidate in kinds if isinstance(candidate, dtype)), self.dtype)
        return self if kind == self.dtype else self._copy(kind)

    def _layout(self) -> Any:
        """An array of bytes with this layout, for NumPy to work out views of. It has no memory, and is never read."""
        return as_strided(np.empty(1, np.uint8), self.shape, self._strides, writeable=False)

    def _viewed(self, layout: Any, moved: int = 0) -> "Tensor":
        strides = with_unit_axes(layout.shape, layout.strides)
        return Tensor(layout.shape, self.dtype, strides, self._offset + moved, self._room)

    def view(self, *given: Any) -> "Tensor":
        if not isinstance(kind := given[0], dtype):
            return self.reshape(*given)
        old, new = self.dtype.itemsize, kind.itemsize
        if old == new:
            return Tensor(self.shape, kind, self._strides, self._offset, self._room)
        strides = [stride * old // new for stride in self._strides[:-1]] + [1]
        shape = (*self.shape[:-1], self.shape[-1] * old // new)
        return Tensor(shape, kind, strides, self._offset * old // new, self._room)

    def reshape(self, *given: Any) -> "Tensor":
        shape = np.broadcast_to(False, (self.numel(),)).reshape(_sizes(given)).shape  # works out a -1
        strides = view_strides(self.shape, self._strides, shape)
        return Tensor(shape, self.dtype, strides, self._offset, self._room) if strides else Tensor(shape, self.dtype)

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> "Tensor":
        return self.reshape(*self.shape[:start_dim], -1, *self.shape[end_dim:][1:])

    def permute(self, *given: Any) -> "Tensor":
        return self._viewed(self._layout().transpose(_sizes(given)))

    def transpose(self, dim0: int, dim1: int) -> "Tensor":
        return self._viewed(self._layout().swapaxes(dim0, dim1))

    def t(self) -> "Tensor":
        return self._viewed(self._layout().T)

    def unsqueeze(self, dim: int) -> "Tensor":
        return self[(slice(None),) * (dim % (self.ndim + 1)) + (None,)]

    def squeeze(self, dim: int | None = None) -> "Tensor":
        return self._viewed(self._layout().squeeze(dim)) if dim is None or self.shape[dim] == 1 else self

    def expand(self, *given: Any) -> "Tensor":
        sizes = _sizes(given)
        shape = [self.shape[axis - len(sizes)] if size == -1 else size for axis, size in enumerate(sizes)]
        return self._viewed(np.broadcast_to(self._layout(), shape))

    def __getitem__(self, index: Any) -> "Tensor":
        if isinstance(index, Tensor) and index.dtype.name != "bool":
            return Tensor((*index.shape, *self.shape[1:]), self.dtype)
        chosen = index if isinstance(index, tuple) else (index,)
        if not all(part is None or part is ... or type(part) in (int, slice) for part in chosen):
            raise NotImplementedError(lacking("indexing by lists or masks"))
        whole = self._layout()
        part = whole[chosen if ... in chosen else (*chosen, ...)]
        return self._viewed(part, part.ctypes.data - whole.ctypes.data)

    def __matmul__(self, other: "Tensor") -> "Tensor":
        batch = np.broadcast_shapes(self.shape[:-2], other.shape[:-2])
        return Tensor((*batch, *self.shape[-2:-1], *other.shape[1:][-1:]), self.dtype)

    def _combined(self, other: Any) -> "Tensor":
        if not isinstance(other, Tensor):
            return self._floating() if isinstance(other, float) else self.clone()
        shape, kind = np.broadcast_shapes(self.shape, other.shape), _promoted(self.dtype, other.dtype)
        return self._copy(kind) if shape == self.shape else Tensor(shape, kind)

    def _floating(self, *_: Any, **__: Any) -> "Tensor":
        return self._copy(self.dtype if self.dtype.is_floating_point else DTYPES["float32"])

    def __truediv__(self, other: Any) -> "Tensor":
        return self._combined(other)._floating()

    def _same(self, *_: Any, **__: Any) -> "Tensor":
        return self

    def _no_data(self, *_: Any) -> NoReturn:
        raise RuntimeError("a tensor holds no data here")

    def new_empty(self, *sizes: Any, dtype: dtype | None = None, **_: Any) -> "Tensor":
        return Tensor(_sizes(sizes), dtype or self.dtype)

    T, matmul, mm, new_zeros, new_ones = property(t), __matmul__, __matmul__, new_empty, new_empty
    cuda = cpu = detach = zero_ = fill_ = copy_ = uniform_ = normal_ = requires_grad_ = __setitem__ = _same
    mul_ = add_ = clamp_ = __iadd__ = __isub__ = __imul__ = __itruediv__ = _same
    __add__ = __sub__ = __mul__ = __mod__ = __floordiv__ = __radd__ = __rsub__ = __rmul__ = _combined
    abs = relu = clamp = tril = triu = __neg__ = clone
    exp = log = sqrt = rsqrt = tanh = sigmoid = softmax = _floating
    item = tolist = numpy = __bool__ = __int__ = __float__ = _no_data

    def __getattr__(self, name: str) -> Any:
        if name in DTYPES:
            return partial(self.to, DTYPES[name])
        raise AttributeError(lacking(f"Tensor.{name}"))
