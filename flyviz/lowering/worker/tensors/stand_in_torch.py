"""Stands in for torch where it is not installed: tensors without data, and a placeholder for every other name."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from flyviz.lowering.worker.tensors import torch_factories
from flyviz.lowering.worker.tensors.shape_only_torch import Tensor, lacking


class _Base:
    """What a class derives from in place of a placeholder. A `torch.nn.Module` is called through its `forward`."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)  # type: ignore[attr-defined]

    @classmethod
    def apply(cls, *args: Any) -> Any:
        return cls.forward(Placeholder("torch.autograd.FunctionCtx"), *args)  # type: ignore[attr-defined]


class Placeholder(ModuleType):
    """Can be imported, derived from, called and used as a decorator or a type. Asked for a value, it refuses."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if self.__name__ == "torch" and callable(method := vars(Tensor).get(name)):
            return method
        return vars(self).setdefault(name, Placeholder(f"{self.__name__}.{name}"))

    def __call__(self, *args: Any, **_: Any) -> Any:
        is_decorator = len(args) == 1 and callable(args[0])
        return args[0] if is_decorator else self

    def __repr__(self) -> str:
        return f"<{lacking(self.__name__)}>"

    def __mro_entries__(self, _: Any) -> tuple[type]:
        return (_Base,)

    def __instancecheck__(self, _: Any) -> bool:
        return False

    def __exit__(self, *_: Any) -> None:
        return None

    def _itself(self, *_: Any) -> "Placeholder":
        return self

    def _refuse(self, *_: Any) -> NoReturn:
        raise NotImplementedError(lacking(self.__name__))

    __enter__ = __or__ = __ror__ = __getitem__ = _itself
    __bool__ = __index__ = __float__ = __iter__ = __len__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = __mod__ = _refuse


class _Finder:
    """Lets `import torch.anything` give the placeholder of that name."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.startswith("torch.") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Any:
        parent, _, name = spec.name.rpartition(".")
        return getattr(sys.modules[parent], name)

    def exec_module(self, _: ModuleType) -> None:
        pass


def install() -> Any:
    torch: Any = Placeholder("torch")
    sys.modules["torch"] = torch
    vars(torch).update(torch_factories.NAMES, __version__="2.9.0", __path__=[], __spec__=ModuleSpec("torch", None))
    vars(torch.version).update(hip=None, cuda=None)
    torch.distributed.is_initialized = torch.compiler.is_compiling = torch.is_grad_enabled = lambda: False
    sys.meta_path.insert(0, _Finder())
    return torch
