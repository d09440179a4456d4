"""Every opcode of every generation. The table, opcodes.tsv, is made from LLVM by scripts/opcodes."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, cast

from flyviz.findings import FlyvizError, listed
from flyviz.generations import HARDWARE, Generation
from flyviz.targets import Target, describe

Unit = Literal["salu", "smem", "valu", "trans", "matrix", "vmem", "lds", "export"]
Control = Literal["", "branch", "conditional", "end", "jump", "call", "barrier", "fence"]
Trait = Literal[
    "",
    "wait",
    "waits-for-all",
    "unchecked-wait",
    "barrier-wait",
    "low-half",
    "high-half",
    "indexed",
    "result-on-expcnt",
    "reads-pc",
    "relative-jump",
    "sets-msb",
    "sets-register",
]
_ENCODING = re.compile(r"_(?:e32|e64|sdwa|dpp|e64_dpp)$")


class Opcode(NamedTuple):
    """`roles` has a letter for each operand: r is read, w written and b both. R and W are VCC where left out.

    There may be more operands than letters, and those are read.
    """

    unit: Unit
    roles: str = ""
    returning: str = ""  # the roles of an atomic that returns its old value
    uses: tuple[str, ...] = ()  # implicit: 'scc', 'vcc', 'exec' and 'm0'
    defs: tuple[str, ...] = ()
    event: str = ""
    control: Control = ""
    trait: Trait = ""
    msb: str = ""  # for each operand, the field of s_set_vgpr_msb that extends it
    issue_cost: int | None = None  # cycles for which LLVM's scheduling model holds its busiest resource
    classes: frozenset[str] = frozenset()  # those that hazards name, such as 'mfma', 'xdl', 'dot' and 'permlane'
    passes: int | None = (
        None  # of a matrix instruction, 4 cycles each; for f8f6f4, twice this where an input has 8 bits
    )


class NotOnTarget(FlyvizError):
    """An instruction of another generation, which shows that the code was read for the wrong GPU.

    A stray wait or indexed move shows less, and only leaves a report incomplete.
    """

    def __init__(self, mnemonic: str, gpu: Target, others: Generation) -> None:
        has = "has" if len(others) == 1 else "have"
        super().__init__(f"{gpu} has no `{mnemonic}`; {describe(others)} {has} it")
        self.is_fatal = opcodes_of(next(iter(others)))[without_encoding(mnemonic)].trait not in ("wait", "indexed")

    def on_line(self, line: int) -> FlyvizError:
        return FlyvizError(f"Line {line}: {self}. Is this code for another GPU?", line)


@cache
def _rows() -> list[list[str]]:
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="ascii").splitlines()
    return [line.split("\t") for line in lines[2:]]


@cache
def opcodes_of(generation: Generation) -> dict[str, Opcode]:
    wanted = {member.name for member in HARDWARE[generation].opcodes_of or generation}
    table: dict[str, Opcode] = {}
    for generations, *cells, mnemonics in _rows():
        if not wanted.isdisjoint(generations.split()):
            unit, roles, returning, uses, defs, event, control, trait, msb, cost, classes, passes = cells
            opcode = Opcode(
                cast(Unit, unit),
                roles,
                returning,
                tuple(uses.split()),
                tuple(defs.split()),
                event,
                cast(Control, control),
                cast(Trait, trait),
                msb,
                int(cost) if cost else None,
                frozenset(classes.split()),
                int(passes) if passes else None,
            )
            table.update(dict.fromkeys(mnemonics.split(), opcode))
    return table


def without_encoding(mnemonic: str) -> str:
    return _ENCODING.sub("", mnemonic) if mnemonic.startswith("v_") else mnemonic.removesuffix("_e32")


@cache
def _every_mnemonic() -> frozenset[str]:
    return frozenset(mnemonic for row in _rows() for mnemonic in row[-1].split())


@lru_cache(maxsize=1 << 13)
def is_mnemonic(word: str) -> bool:
    """Of any generation."""
    return without_encoding(word) in _every_mnemonic()


def lookup(mnemonic: str, gpu: Target) -> Opcode:
    name, table = without_encoding(mnemonic), opcodes_of(gpu.generation)
    if name in table:
        return table[name]
    if not table:
        raise FlyvizError(f"which instructions {gpu} has is unknown")
    if is_mnemonic(name) and not gpu.provisional:
        others = (
            other for other, hardware in HARDWARE.items() if not hardware.provisional and name in opcodes_of(other)
        )
        raise NotOnTarget(mnemonic, gpu, Generation(sum(other.value for other in others)))
    raise FlyvizError(f"`{mnemonic[:60]}` is not an instruction that flyviz knows{_nearest(name, gpu.generation)}")


def _nearest(name: str, generation: Generation) -> str:
    from difflib import get_close_matches

    alike = [known for known in opcodes_of(generation) if known[:3] == name[:3] and abs(len(known) - len(name)) < 2]
    nearest = get_close_matches(name, alike, n=2, cutoff=0.85)
    return f"; did you mean {listed((f'`{known}`' for known in nearest), 'or')}?" if nearest else ""
