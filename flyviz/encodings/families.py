"""Where each encoding's table is. A table is loaded when it is first needed, so that one `decode` starts fast."""

import importlib
from collections.abc import Iterator, Mapping
from functools import cache

from flyviz.encodings.table import Encoding

# Each family's modules, in the order that they are shown and searched.
_MODULES = {
    "Wait counters": ("counters",),
    "Events and barriers": ("events", "barriers"),
    "Buffers": ("buffer", "formats"),
    "Cache policy": ("cache",),
    "Tensor Data Mover": ("tdm",),
    "Scheduling": ("scheduling",),
    "Lanes": ("lanes",),
    "Messages and modes": ("control",),
    "Hardware registers": ("hwreg", "registers"),
    "Kernels": ("kernel", "dispatch"),
    "Clusters and named barriers": ("m0",),
    "Vector modifiers and masks": ("modifiers.vop3", "modifiers.vop3p", "modifiers.masks"),
    "Matrix modifiers": ("modifiers.mfma", "modifiers.mfma_scale", "modifiers.mfma_numbers", "modifiers.wmma"),
    "Images and samplers": ("images", "samplers"),
}


@cache
def _table(module: str) -> dict[str, Encoding]:
    return {kind.name: kind for kind in importlib.import_module(f"flyviz.encodings.{module}").ENCODINGS}


def _tables() -> Iterator[dict[str, Encoding]]:
    return (_table(module) for modules in _MODULES.values() for module in modules)


def families() -> dict[str, list[Encoding]]:
    return {
        family: [kind for module in modules for kind in _table(module).values()] for family, modules in _MODULES.items()
    }


class _Encodings(Mapping[str, Encoding]):
    def __init__(self) -> None:
        self._known: dict[str, Encoding] = {}

    def __getitem__(self, name: str) -> Encoding:
        if name not in self._known:
            for table in _tables():
                if name in table:
                    self._known[name] = table[name]
                    break
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return (name for table in _tables() for name in table)

    def __len__(self) -> int:
        return sum(map(len, _tables()))


ENCODINGS: Mapping[str, Encoding] = _Encodings()
