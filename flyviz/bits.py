"""Named bit fields, the layouts that they form, and values read through a layout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import index
from typing import Any

from flyviz.findings import Finding, FlyvizError, counted, unknown_name
from flyviz.shown import Shown, as_markdown, as_svg


@dataclass(frozen=True, eq=False)
class Field:
    """`bits` is 'high:low'; a split field lists its pieces from the least significant up."""

    name: str
    bits: str
    meaning: str
    names: Mapping[int, str] = field(default_factory=dict)
    unit: str = ""
    bias: int = 0
    scale: int = 1
    default: int = 0
    reading: Callable[[int], str] | None = None

    @cached_property
    def ranges(self) -> tuple[tuple[int, int], ...]:
        pieces = [piece.split(":") for piece in self.bits.split()]
        return tuple((int(piece[0]), int(piece[-1])) for piece in pieces)

    @cached_property
    def max(self) -> int:
        return (1 << sum(high - low + 1 for high, low in self.ranges)) - 1

    @cached_property
    def mask(self) -> int:
        return self.place(self.max)

    def read(self, word: int) -> int:
        raw = 0
        for high, low in reversed(self.ranges):
            raw = raw << (high - low + 1) | (word >> low) & ((2 << (high - low)) - 1)
        return raw

    def place(self, raw: int) -> int:
        word = 0
        for high, low in self.ranges:
            word |= (raw & ((2 << (high - low)) - 1)) << low
            raw >>= high - low + 1
        return word

    def checked(self, given: int | str) -> int:
        """The raw value for a number or an enum name. Never truncates."""
        if isinstance(given, str):
            for raw, name in self.names.items():
                if name.lower() == given.lower():
                    return raw
            if self.names:
                raise unknown_name(f"value of {self.name}", given, self.names.values())
        raw = whole(self.name, given)
        if not 0 <= raw <= self.max:
            shown = raw if raw.bit_length() <= 256 else "that number"
            raise FlyvizError(f"{self.name} takes 0 to {self.max}; {shown} does not fit.")
        return raw

    def says(self, raw: int) -> str:
        """What a raw value means, with its bias and unit applied; '' where the number says it all."""
        if self.reading:
            return self.reading(raw)
        if self.names:
            return self.names.get(raw, "unknown")
        return counted((raw + self.bias) * self.scale, self.unit) if self.unit else ""


@dataclass(frozen=True, eq=False, repr=False)
class Layout(Shown):
    encoding: str
    width: int
    fields: tuple[Field, ...]
    source: str
    mode: str | None = None
    notes: tuple[str, ...] = ()  # traps, and both sides of what sources dispute

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def unused(self) -> int:
        """The mask of bits that no field holds."""
        return (1 << self.width) - 1 - sum(field.mask for field in self.fields)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Field:
        if name not in self:
            raise unknown_name(f"field of {self.encoding}", name, self._by_name)
        return self._by_name[name]

    def unpack(self, word: int) -> dict[str, int]:
        return {field.name: field.read(word) for field in self.fields}

    def pack(self, given: Mapping[str, int | str]) -> int:
        raw = {name: self[name].checked(value) for name, value in given.items()}
        return sum(field.place(raw.get(field.name, field.default)) for field in self.fields)

    def svg(self) -> str:
        return as_svg(self)


@dataclass(frozen=True, eq=False, repr=False)
class Value(Shown):
    """A number read through a layout. It compares, hashes and formats as that number, with 0 in any unknown bits."""

    layout: Layout
    bits: int
    arch: str
    sentence: str = ""
    findings: tuple[Finding, ...] = ()
    unknown: int = 0  # a mask of the bits that may be anything, as in a descriptor that a kernel builds

    @property
    def encoding(self) -> str:
        return self.layout.encoding

    @property
    def mode(self) -> str | None:
        return self.layout.mode

    @property
    def fields(self) -> dict[str, int]:
        """Each field's raw value: no bias is removed."""
        return self.layout.unpack(self.bits)

    @property
    def words(self) -> tuple[int, ...]:
        """The 32-bit words, lowest first."""
        return tuple(self.bits >> low & 0xFFFFFFFF for low in range(0, self.layout.width, 32))

    @property
    def hex(self) -> str:
        """With ? for each digit that holds an unknown bit."""
        return f"0x{hex_digits(self.bits, self.unknown, self.layout.width)}"

    @property
    def known(self) -> int:
        return (1 << self.layout.width) - 1 - self.unknown

    def knows(self, *names: str) -> bool:
        """Whether every bit of these fields is known. One that the layout lacks hides nothing."""
        return not self.unknown or not any(
            self.layout[name].mask & self.unknown for name in names if name in self.layout
        )

    def says(self, name: str) -> str:
        return self.layout[name].says(self[name]) if self.knows(name) else "unknown"

    def bits_with(self, fields: Mapping[str, int | str]) -> int:
        """The number that this becomes with some fields changed."""
        bits = self.bits
        for name, given in fields.items():
            changed = self.layout[name]
            bits = bits & ~changed.mask | changed.place(changed.checked(given))
        return bits

    def svg(self) -> str:
        return as_svg(self)

    def markdown(self) -> str:
        return as_markdown(self)

    def __getitem__(self, name: str) -> int:
        return self.layout[name].read(self.bits)

    def __index__(self) -> int:
        return self.bits

    def __format__(self, spec: str) -> str:
        return format(self.bits, spec) if spec else str(self)

    def __hash__(self) -> int:
        return hash(self.bits)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Value):
            return (self.layout, self.bits) == (other.layout, other.bits)
        return self.bits == other


def fully_known(given: Any, purpose: str) -> None:
    """The zeros that stand for a value's unknown bits must not pass for bits."""
    if isinstance(given, Value) and given.unknown:
        raise FlyvizError(f"{purpose} needs every bit, and {given.hex} has unknown ones. Set them in the Inspector.")


def whole(name: str, given: Any) -> int:
    """`given` as an int, where it is one."""
    try:
        return index(given)
    except TypeError:
        raise FlyvizError(f"{name} must be a whole number, not {given!r:.60}.") from None


def hex_digits(bits: int, unknown: int, width: int) -> str:
    count = -(-width // 4)
    digits = f"{bits:0{count}x}"
    if not unknown:
        return digits
    return "".join(
        digit if hidden == "0" else "?" for digit, hidden in zip(digits, f"{unknown:0{count}x}", strict=True)
    )


def set_bits(word: int) -> list[int]:
    return [bit for bit in range(word.bit_length()) if word >> bit & 1]
