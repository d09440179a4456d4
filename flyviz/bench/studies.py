"""The studies: what each sweeps, and the instructions that it times at each point."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from itertools import product
from typing import Any

from flyviz.bench import kernels
from flyviz.bench.chase import LINE_BYTES, MAX_BYTES
from flyviz.bench.dialects import dialect, wait_for
from flyviz.bench.kernels import BUFFER, LANE_ADDRESS, Probe, cursor, fetched, hop
from flyviz.bits import whole
from flyviz.encodings import cache
from flyviz.encodings.catalogue import build, encode
from flyviz.encodings.tdm_builder import tdm_descriptor
from flyviz.findings import FlyvizError, LoweringError, unknown_name
from flyviz.isa.opcodes import NotOnTarget
from flyviz.isa.operands import parse_word
from flyviz.isa.parser import Parser
from flyviz.isa.registers import Register, mask_of
from flyviz.isa.statements import Symbols, statement, without_comments
from flyviz.lowering.client import lower
from flyviz.scanners.scanning import scan
from flyviz.syntax.spelling import spell
from flyviz.syntax.text import plain
from flyviz.targets import Target

KIB, MIB = 1 << 10, 1 << 20
MAX_POINTS = 2000
MAX_INSTRUCTIONS = 4096
TILE_BYTES = 128  # of the tensor copy that `counters` times
_UNSAFE = re.compile(r"exec|cmpx|s_(?:set(?!prio)|trap|sendmsg|barrier|alloc|wakeup|monitor|sleep(?! \d\d? *$))")
Point = dict[str, Any]


@dataclass(frozen=True)
class Design:
    question: str
    sweeps: Callable[[Target], Mapping[str, Sequence[Any]]]  # the defaults; the first is the plot's x axis
    probe: Callable[..., Probe]
    makes_sense: Callable[..., bool] = lambda **_: True


def _within(name: str, value: int, low: int, high: int, multiple: int = 1) -> int:
    if not low <= whole(name, value) <= high or value % multiple:
        steps = f", in steps of {multiple}" * (multiple > 1)
        raise FlyvizError(f"{name} takes {low:,} to {high:,}{steps}; {value:,} does not fit.")
    return value


def _size(size: int) -> int:
    return _within("bytes", size, LINE_BYTES, MAX_BYTES, LINE_BYTES)


def _working_set(gpu: Target, bytes: int) -> Probe:
    return Probe([hop(gpu), *wait_for(gpu, 0, "load")], bytes=_size(bytes))


def _wait_depth(gpu: Target, count: int, loads: int, bytes: int) -> Probe:
    issue = [hop(gpu, chase) for chase in range(_within("loads", loads, 1, kernels.MAX_CHASES))]
    return Probe([*issue, *wait_for(gpu, count, "load")], issue, _size(bytes), chases=loads)


def _hiding(gpu: Target, work: int, bytes: int) -> Probe:
    issue = [hop(gpu), *["v_mov_b32 v2, v3"] * _within("work", work, 0, MAX_INSTRUCTIONS)]
    return Probe([*issue, *wait_for(gpu, 0, "load")], issue, _size(bytes))


def _tensor_setup(gpu: Target) -> list[str]:
    """A descriptor in s[44:47] and s[48:55] for one row of floats, whose address comes from the buffer's."""
    shape = (1, TILE_BYTES // 4)
    group0, group1 = tdm_descriptor(shape, shape, arch=gpu).groups[:2]
    words = [f"s_mov_b32 s{44 + n}, {word:#x}" for n, word in enumerate((*group0.words, *group1.words))]
    return [*words, "s_mov_b32 s46, s20", "s_or_b32 s47, s47, s21"]


def _operations(gpu: Target) -> dict[str, Probe]:
    words, traffic = dialect(gpu), gpu.hardware.counters

    def timed(instruction: str, kind: str, *setup: str) -> Probe:
        return Probe([instruction, *wait_for(gpu, 0, kind)], setup=setup)

    found = {
        "vector load": timed(hop(gpu), "load"),
        "store": timed(f"{words.store} {cursor(0)}, v0, {BUFFER} offset:4", "store"),
        "scalar load": timed(f"{words.scalar_load} s40, {BUFFER}, 0x0", "scalar"),
        "LDS": timed(f"{words.lds_load}_b32 v80, {LANE_ADDRESS}", "lds"),
    }
    if words.copy:
        name = "async copy" if traffic["copy"] != traffic["load"] else "copy to LDS"
        found[name] = timed(words.copy.format(offset=cursor(0), buffer=BUFFER), "copy", "s_mov_b32 m0, 0")
    if "tensor" in traffic:
        found["tensor copy"] = timed("tensor_load_to_lds s[44:47], s[48:55]", "tensor", *_tensor_setup(gpu))
    return found


def _counters(gpu: Target, operation: str) -> Probe:
    if operation not in (operations := _operations(gpu)):
        raise unknown_name(f"operation on {gpu}", operation, operations)
    return operations[operation]


def _lds_conflicts(gpu: Target, stride: int, width: int) -> Probe:
    if width not in (4, 8, 16):
        raise FlyvizError(f"width is 4, 8 or 16 bytes, not {width!r}.")
    result = "v80" if width == 4 else f"v[80:{79 + width // 4}]"
    read = f"{dialect(gpu).lds_load}_b{8 * width} {result}, {LANE_ADDRESS}"
    return Probe([read, *wait_for(gpu, 0, "lds")], lane_stride=_within("stride", stride, 0, kernels.LDS_BYTES // 64))


def _policies(gpu: Target) -> list[str]:
    layout = encode("cache_policy", gpu).layout
    hints = [{"th": 1}, {"th": 2}] if "th" in layout else [{name: 1} for name in ("nt", "slc", "dlc") if name in layout]
    policies = [*cache.scope_bits(gpu).values(), *hints]
    spelled = (spell(build("cache_policy", gpu, mode="load", fields=bits)) for bits in policies)
    return list(dict.fromkeys(text or "default" for text in spelled))


def _cache_policy(gpu: Target, policy: str, bytes: int) -> Probe:
    uses = scan(str(policy), gpu, language="asm")
    if policy != "default" and not (len(uses) == 1 and uses[0].text == policy and uses[0].value is not None):
        raise unknown_name(f"cache policy on {gpu}", policy, _policies(gpu))
    return Probe([hop(gpu, policy=policy.replace("default", "")), *wait_for(gpu, 0, "load")], bytes=_size(bytes))


def _free_registers() -> int:
    names = f"{kernels.FREE_VGPRS} {kernels.FREE_SGPRS} vcc scc m0 {fetched(0)}".split()
    return sum(mask_of(item) for name in names for item in parse_word(name, Symbols()) if isinstance(item, Register))


def _custom(gpu: Target, code: str, bytes: int) -> Probe:
    """The user's own instructions, which must end by themselves and leave the kernel's registers alone."""
    parser, lines = Parser(gpu), []
    for number, found in enumerate(map(statement, without_comments(plain(code)).split("\n")), 1):
        if not (found.mnemonic or found.labels or found.operands):
            continue
        if found.labels or found.mnemonic[:1] in (".", ""):
            raise FlyvizError(f"Line {number} of the sequence is not a plain instruction.")
        try:
            instruction = parser.parse(found)
        except NotOnTarget as refusal:
            raise FlyvizError(f"Line {number} of the sequence cannot be timed: {refusal}.") from None
        if instruction.problem or instruction.control not in ("", "fence") or _UNSAFE.search(instruction.text):
            cause = instruction.problem or "it may change the flow or the state of the kernel"
            raise FlyvizError(f"Line {number} of the sequence cannot be timed: {cause}.")
        if instruction.clobbers & ~_free_registers():
            raise FlyvizError(
                f"Line {number} of the sequence writes outside {kernels.FREE_VGPRS} and {kernels.FREE_SGPRS}."
            )
        lines.append(instruction.text)
    _within("The number of instructions", len(lines), 1, MAX_INSTRUCTIONS)
    _check_assembles(tuple(lines), gpu)
    return Probe(lines, bytes=_size(bytes))


@lru_cache(maxsize=16)
def _check_assembles(lines: tuple[str, ...], gpu: Target) -> None:
    """The model would give a time to an instruction that does not exist. Only an assembler knows them all."""
    if find_spec("flydsl"):
        try:
            lower(kernels.llvm_ir("\n".join(lines)), gpu, language="llvm", cores=1)
        except LoweringError as error:
            raise FlyvizError(f"The sequence cannot be timed. {error}") from None


def _example_sequence(gpu: Target) -> str:
    return "\n".join([f"{dialect(gpu).load} v80, {cursor(0)}, {BUFFER}", *wait_for(gpu, 0, "load")])


_SIZES = sorted({size << shift for shift in range(19) for size in (4 * KIB, 6 * KIB) if size << shift <= 1024 * MIB})
DESIGNS = {
    "working_set": Design("How long does a load wait, as its buffer grows?", lambda _: {"bytes": _SIZES}, _working_set),
    "wait_depth": Design(
        "How long does a wait stall, by how many loads it leaves in flight?",
        lambda _: {"count": range(kernels.MAX_CHASES + 1), "loads": (4, 8, 16), "bytes": (MIB,)},
        _wait_depth,
        lambda count, loads, **_: whole("count", count) <= whole("loads", loads),
    ),
    "hiding": Design(
        "How much independent work hides a load?",
        lambda _: {"work": (0, 8, 16, 24, 32, 48, 64, 80, 96, 128, 192, 256, 384), "bytes": (MIB,)},
        _hiding,
    ),
    "counters": Design(
        "How long does each kind of operation wait?", lambda gpu: {"operation": [*_operations(gpu)]}, _counters
    ),
    "lds_conflicts": Design(
        "What do LDS bank conflicts cost?",
        lambda _: {"stride": (4, 8, 16, 32, 64, 128, 256), "width": (4, 8, 16)},
        _lds_conflicts,
        lambda stride, width: not whole("stride", stride) % (whole("width", width) or 1),
    ),
    "cache_policy": Design(
        "What do the cache policy bits cost?",
        lambda gpu: {"policy": _policies(gpu), "bytes": (4 * KIB,)},
        _cache_policy,
    ),
    "custom": Design(
        "How long do these instructions take?",
        lambda gpu: {"code": [_example_sequence(gpu)], "bytes": (4 * KIB,)},
        _custom,
    ),
}


def design(name: str) -> Design:
    if name not in DESIGNS:
        raise unknown_name("study", name, DESIGNS)
    return DESIGNS[name]


def sweep_from(name: str, text: str) -> list[int | str]:
    """A sweep as someone types it: '4K, 1M, 64M', '0..8' or 'nt, sc1'. Code has `|` between its instructions."""
    if name == "code":
        return [text.replace(" | ", "\n")]
    values: list[int | str] = []
    for item in filter(None, map(str.strip, text.split(","))):
        if size := re.fullmatch(r"(\d{1,12}) ?(?:([KMG])i?B?)?", item, re.I):
            values.append(int(size[1]) << 10 * " KMG".index((size[2] or " ").upper()))
        elif span := re.fullmatch(r"(\d{1,4})\.\.(\d{1,4})", item):
            values += range(int(span[1]), int(span[2]) + 1)
        else:
            values.append(item)
    return values


def points(name: str, gpu: Target, given: Mapping[str, Any]) -> list[tuple[Point, Probe]]:
    """Every combination of the sweeps that makes sense, with the x axis changing fastest."""
    study = design(name)
    sweeps = dict(study.sweeps(gpu))
    for key, values in given.items():
        if key not in sweeps:
            raise unknown_name(f"parameter of {name}", key, sweeps)
        single = isinstance(values, str) or not hasattr(values, "__iter__")
        sweeps[key] = [
            each if isinstance(each, str) else whole(key, each)
            for each, _ in zip([values] if single else values, range(MAX_POINTS + 1), strict=False)
        ]
    found = []
    for values in product(*reversed(sweeps.values())):
        point = dict(zip(sweeps, reversed(values), strict=True))
        if study.makes_sense(**point):
            found.append((point, study.probe(gpu, **point)))
        if len(found) > MAX_POINTS:
            break
    if not 0 < len(found) <= MAX_POINTS:
        raise FlyvizError(
            f"A study has 1 to {MAX_POINTS:,} points, and these sweeps give {'none' if not found else 'more'}."
        )
    return found
