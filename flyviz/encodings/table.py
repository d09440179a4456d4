"""The shape of a catalogue entry. Each family file fills these in, one row per distinct layout."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from flyviz.bits import Field, Layout, Value, set_bits
from flyviz.findings import Finding, Fix, FlyvizError, listed, unknown_name
from flyviz.generations import CDNA3, Generation
from flyviz.targets import GENERATIONS, Target, describe


class Row:
    """A layout, and the generations that use it."""

    def __init__(
        self, on: Generation, source: str, *fields: Field, mode: str | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.on, self.source, self.fields, self.mode, self.notes = on, source, fields, mode, tuple(notes)


def set_fields(value: Value) -> str:
    """The plain sentence of a register or a mask: the fields that are not zero."""
    parts = [
        field.name if field.max == 1 and not field.names else f"{field.name} {field.says(raw) or raw}"
        for field in value.layout.fields
        if (raw := field.read(value.bits))
    ]
    return f"Holds {listed(parts)}." if parts else "Every field is zero."


def stray_bits(value: Value, gpu: Target) -> Iterable[Finding]:
    if stray := value.bits & value.layout.unused:
        bits, known = listed(set_bits(stray), "or"), value.bits - stray
        message = (
            f"No known field of {value.encoding} holds bit {bits} on {gpu}; "
            f"its fields read {value.bits:#x} as {known:#x}."
        )
        yield Finding("warning", "stray-bits", message, fix=Fix(known))


def nothing_to_check(value: Value, gpu: Target) -> Iterable[Finding]:
    return ()


@dataclass(frozen=True, eq=False)
class Encoding:
    name: str
    title: str
    width: int
    rows: Sequence[Row]
    example: int | Mapping[str, int] | Callable[[Layout], int] = 0
    sentence: Callable[[Value], str] = set_fields
    check: Callable[[Value, Target], Iterable[Finding]] = stray_bits
    absent: Mapping[Generation, str] = field(default_factory=dict)  # what to use instead
    mode_of: Callable[[int], str] | None = None  # for a tagged union, whose own bits choose its mode
    mode_for: Callable[[str, Target], str | None] | None = None  # where each instruction has a mode: from its mnemonic

    @cached_property
    def layouts(self) -> list[tuple[Generation, Layout]]:
        return [(r.on, Layout(self.name, self.width, r.fields, r.source, r.mode, r.notes)) for r in self.rows]

    @cached_property
    def on(self) -> Generation:
        return Generation(sum({generation.value for row in self.rows for generation in row.on}))

    def modes(self, gpu: Target) -> dict[str | None, Layout]:
        """Each layout that `gpu` has, the default first."""
        by_mode = {layout.mode: layout for on, layout in self.layouts if gpu.generation in on}
        if not by_mode:
            raise FlyvizError(self.why_not(gpu))
        return by_mode

    def layout(self, gpu: Target, mode: str | None = None) -> Layout:
        modes = self.modes(gpu)
        if mode is None:
            return next(iter(modes.values()))
        named = mode if mode in modes else self._mode_named(mode, gpu)
        if named in modes:
            return modes[named]
        if elsewhere := self.having(mode):
            raise FlyvizError(
                f"{gpu} has no instruction with {self.name}'s mode {named!r}; it is for {describe(elsewhere)}."
            )
        raise unknown_name(f"mode of {self.name}", mode, filter(None, modes))

    def _mode_named(self, mode: str, gpu: Target) -> str:
        """An instruction's mnemonic stands for its mode."""
        return (self.mode_for and self.mode_for(str(mode).lower(), gpu)) or mode

    def having(self, mode: str | None) -> Generation:
        """The generations with this mode; for None, those with any."""
        having = Generation(0)
        for row in self.rows:
            for generation in row.on:
                if mode is None or self._mode_named(mode, GENERATIONS[generation]) == row.mode:
                    having |= generation
        return having

    def typical(self) -> Target:
        """A GPU to show this encoding on: gfx942 where it has it, and otherwise the oldest that does."""
        return GENERATIONS[CDNA3 if CDNA3 in self.on else next(iter(self.on))]

    def instead(self, gpu: Target) -> str | None:
        """What replaces this encoding on a GPU known to lack it."""
        return next((advice for on, advice in self.absent.items() if gpu.generation in on), None)

    def why_not(self, gpu: Target, alike: Generation | None = None) -> str:
        """`alike` names several generations for which the answer is `gpu`'s."""
        who, has = (describe(alike), "have") if alike and len(alike) > 1 else (gpu.name, "has")
        if advice := self.instead(gpu):
            return f"{who} {has} no {self.name}; {advice}."
        return f"The layout of {self.name} on {who} is unknown: sources give it for {describe(self.on)} only."


def names(text: str, first: int = 0) -> dict[int, str]:
    """Enum names in order, from 'A B - D'; '-' marks a gap."""
    return {raw: name for raw, name in enumerate(text.split(), first) if name != "-"}


def placer(meanings: Mapping[str, str | Field]) -> Callable[[str], list[Field]]:
    """For fields that move between generations: turns 'name=high:low ...' into fields with these meanings."""

    def place(positions: str) -> list[Field]:
        fields = []
        for name, bits in (item.split("=") for item in positions.split()):
            like = meanings[name]
            if isinstance(like, str):
                like = Field(name, bits, like)
            details = like.meaning, like.names, like.unit, like.bias, like.scale, like.default, like.reading
            fields.append(Field(name, bits.replace("+", " "), *details))
        return fields

    return place
