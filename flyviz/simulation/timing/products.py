"""The caches of each product, and which product a study's device is.

Levels have AMD's names: RDNA starts at L0, its L1 is the graphics L1 that RDNA4 no longer has, and the Infinity Cache
is L3. The L2 is the part that one compute unit sees.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flyviz.findings import FlyvizError
from flyviz.targets import Target, target

LEVELS = ("L0", "L1", "L2", "L3")
_SPECS = "ROCm documentation, GPU hardware specifications"
_MT4G = "caps-tum/mt4g"
_KIB, _MIB = 1 << 10, 1 << 20
_LONGEST_NAME = 200


class Product(NamedTuple):
    name: str
    arch: str
    compute_units: int | None  # of one device, which on an MI250 is one die
    caches: Mapping[str, int]  # bytes, nearest first
    source: str | None  # None where the sizes are assumed


# Name, arch, compute units; L0 and L1 in KiB, L2 and L3 in MiB, 0 where there is none; source.
# An arch's first row stands for it.
_ROWS = (
    ("MI100", "gfx908", 120, 0, 16, 8, 0, _SPECS),
    ("MI210", "gfx90a", 104, 0, 16, 8, 0, _SPECS),
    ("MI250", "gfx90a", 104, 0, 16, 8, 0, _SPECS),
    ("MI250X", "gfx90a", 110, 0, 16, 8, 0, _SPECS),
    ("MI300X", "gfx942", 304, 0, 32, 4, 256, _SPECS),
    ("MI300A", "gfx942", 228, 0, 32, 4, 256, _SPECS),
    ("MI325X", "gfx942", 304, 0, 32, 4, 256, _SPECS),
    ("MI355X", "gfx950", 256, 0, 32, 4, 256, _SPECS),
    ("MI350X", "gfx950", 256, 0, 32, 4, 256, _SPECS),
    ("MI350P", "gfx950", 128, 0, 32, 4, 128, _MT4G),
    ("RX 6900 XT", "gfx1030", 80, 16, 128, 4, 128, _SPECS),
    ("RX 6950 XT", "gfx1030", 80, 16, 128, 4, 128, _SPECS),
    ("RX 6800 XT", "gfx1030", 72, 16, 128, 4, 128, _SPECS),
    ("RX 6800", "gfx1030", 60, 16, 128, 4, 128, _SPECS),
    ("Pro W6800", "gfx1030", 60, 16, 128, 4, 128, _SPECS),
    ("Pro V620", "gfx1030", 72, 16, 128, 4, 128, _SPECS),
    ("RX 6700 XT", "gfx1031", 40, 16, 128, 3, 96, _SPECS),
    ("RX 6750 XT", "gfx1031", 40, 16, 128, 3, 96, _SPECS),
    ("RX 6700", "gfx1031", 36, 16, 128, 3, 80, _SPECS),
    ("RX 6600", "gfx1032", 28, 16, 128, 2, 32, _SPECS),
    ("RX 6600 XT", "gfx1032", 32, 16, 128, 2, 32, _SPECS),
    ("RX 6650 XT", "gfx1032", 32, 16, 128, 2, 32, _SPECS),
    ("Pro W6600", "gfx1032", 28, 16, 128, 2, 32, _SPECS),
    ("RX 7900 XTX", "gfx1100", 96, 32, 256, 6, 96, _SPECS),
    ("RX 7900 XT", "gfx1100", 84, 32, 256, 6, 80, _SPECS),
    ("RX 7900 GRE", "gfx1100", 80, 32, 256, 6, 64, _SPECS),
    ("Pro W7900", "gfx1100", 96, 32, 256, 6, 96, _SPECS),
    ("Pro W7800", "gfx1100", 70, 32, 256, 6, 64, _SPECS),
    ("Pro W7800 48GB", "gfx1100", 70, 32, 256, 6, 96, _SPECS),
    ("RX 7800 XT", "gfx1101", 60, 32, 256, 4, 64, _SPECS),
    ("RX 7700 XT", "gfx1101", 54, 32, 256, 4, 48, _SPECS),
    ("RX 7700", "gfx1101", 40, 32, 256, 4, 64, _SPECS),
    ("Pro W7700", "gfx1101", 48, 32, 256, 4, 64, _SPECS),
    ("Pro V710", "gfx1101", 54, 32, 256, 4, 56, _SPECS),
    ("RX 7600", "gfx1102", 32, 32, 256, 2, 32, _SPECS),
    ("Radeon 780M", "gfx1103", 12, 32, 256, 2, 0, _SPECS),
    ("Radeon 890M", "gfx1150", 16, 32, 256, 2, 0, _SPECS),
    ("Radeon 8060S", "gfx1151", 40, 32, 256, 2, 32, _SPECS),
    ("Radeon 860M", "gfx1152", 8, 32, 256, 1, 0, _SPECS),
    ("RX 9060 XT", "gfx1200", 32, 32, 0, 4, 32, _SPECS),
    ("RX 9060", "gfx1200", 28, 32, 0, 4, 32, _SPECS),
    ("RX 9070 XT", "gfx1201", 64, 32, 0, 8, 64, _SPECS),
    ("RX 9070", "gfx1201", 56, 32, 0, 8, 64, _SPECS),
    ("RX 9070 GRE", "gfx1201", 48, 32, 0, 6, 48, _SPECS),
    ("AI Pro R9700", "gfx1201", 64, 32, 0, 8, 64, _SPECS),
    ("AI Pro R9600D", "gfx1201", 48, 32, 0, 8, 48, _SPECS),
    ("gfx1250", "gfx1250", None, 0, 64, 4, 256, None),
)


def _product(
    name: str, arch: str, units: int | None, l0: int, l1: int, l2: int, l3: int, source: str | None
) -> Product:
    sizes = zip(LEVELS, (l0 * _KIB, l1 * _KIB, l2 * _MIB, l3 * _MIB), strict=True)
    return Product(name, arch, units, {level: size for level, size in sizes if size}, source)


PRODUCTS = tuple(_product(*row) for row in _ROWS)


def of_arch(arch: str) -> list[Product]:
    return [product for product in PRODUCTS if product.arch == arch]


def typical(gpu: Target) -> Product | None:
    """The product that stands for a chip, or failing that for its generation."""
    return next(iter(of_arch(gpu.chipset) or of_arch(gpu.hardware.typical)), None)


def _mentions(text: str, product: Product) -> set[int]:
    """Where a text names it. Drivers and people differ in brands, case and spaces: 'rx6900xt', 'Radeon 6900 XT'."""
    bare = re.sub(r"^(RX|Radeon|Pro|AI Pro) ", "", product.name)
    pattern = r"[\s_-]*".join(re.findall(r"[A-Za-z]+|\d+", bare))
    whole = rf"(?<![\dW]){pattern}(?![A-Z\d])"  # a W6800 is no 6800, nor an XTX an XT
    return {match.start() for match in re.finditer(whole, text[:_LONGEST_NAME], re.IGNORECASE)}


def named(text: str, products: Sequence[Product]) -> list[Product]:
    """Those that a text names. 'RX 6800 XT' does not name the RX 6800, and 'MI250X/MI250' names two."""
    by_place: dict[int, Product] = {}
    for product in sorted(products, key=lambda product: len(product.name)):
        by_place |= dict.fromkeys(_mentions(text, product), product)
    return [product for product in products if product in by_place.values()]


def gpu_of(device: Mapping[str, Any]) -> Target | None:
    """None where a file comes from a GPU that this flyviz does not know."""
    try:
        return target(device["arch"])
    except FlyvizError:
        return None


def _has_units(product: Product, reported: object, gpu: Target) -> bool:
    """On RDNA, HIP counts workgroup processors, which are pairs."""
    if product.compute_units is None:
        return False
    in_pairs = gpu.compute_unit is not None and gpu.compute_unit.has_wgp_mode
    return reported == product.compute_units or (in_pairs and reported == product.compute_units // 2)


def candidates(device: Mapping[str, Any]) -> list[Product]:
    """The products that a study's device may be.

    A clue that fits none is passed over: drivers say 'AMD Radeon Graphics', and a partition has fewer compute units.
    """
    if (gpu := gpu_of(device)) is None:
        return []
    products = [product for product in of_arch(gpu.name) if product.source]
    products = named(device["name"], products) or products
    products = [product for product in products if _has_units(product, device.get("compute_units"), gpu)] or products
    return [product for product in products if product.caches["L2"] == device.get("l2_bytes")] or products
