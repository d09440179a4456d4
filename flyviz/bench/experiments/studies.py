"""The studies: what each sweeps, and the instructions that it times at each point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from typing import Any

from flyviz.bench.experiments import sequences
from flyviz.bench.experiments.sweeps import SweepError, whole_number, within
from flyviz.bench.probes import kernels
from flyviz.bench.probes.chase import LINE_BYTES, MAX_BYTES
from flyviz.bench.probes.instruction_sets import instruction_set, wait_for
from flyviz.bench.probes.kernels import BUFFER, LANE_ADDRESS, Probe, cursor, hop
from flyviz.encodings import cache
from flyviz.encodings.catalogue import build, encode
from flyviz.encodings.tdm_builder import tdm_descriptor
from flyviz.findings import FlyvizError, unknown_name
from flyviz.scanners.scanning import scan
from flyviz.syntax.spelling import spell
from flyviz.targets import Target

KIB, MIB = 1 << 10, 1 << 20
MAX_POINTS = 2000
_MAX_COMBINATIONS = 100 * MAX_POINTS  # before those that make no sense are left out
TILE_BYTES = 128  # of the tensor copy that `counters` times
Point = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    question: str
    sweeps: Callable[[Target], Mapping[str, Sequence[Any]]]  # the defaults; the first is the plot's x axis
    probe: Callable[..., Probe]
    makes_sense: Callable[..., bool] = lambda **_: True
    rule: str = ""  # what `makes_sense` asks, in words


def _size(size: int) -> int:
    return within("bytes", size, LINE_BYTES, MAX_BYTES, LINE_BYTES)


def _working_set(gpu: Target, bytes: int) -> Probe:
    return Probe([hop(gpu), *wait_for(gpu, 0, "load")], bytes=_size(bytes))


def _wait_depth(gpu: Target, count: int, loads: int, bytes: int) -> Probe:
    issue = [hop(gpu, chase) for chase in range(within("loads", loads, 1, kernels.MAX_CHASES))]
    wait = wait_for(gpu, within("count", count, 0, kernels.MAX_CHASES), "load")
    return Probe([*issue, *wait], issue, _size(bytes), chases=loads)


def _hiding(gpu: Target, work: int, bytes: int) -> Probe:
    issue = [hop(gpu), *["v_mov_b32 v2, v3"] * within("work", work, 0, sequences.MAX_INSTRUCTIONS)]
    return Probe([*issue, *wait_for(gpu, 0, "load")], issue, _size(bytes))


def _tensor_setup(gpu: Target) -> list[str]:
    """A descriptor in s[44:47] and s[48:55] for one row of floats, whose address comes from the buffer's."""
    shape = (1, TILE_BYTES // 4)
    group0, group1 = tdm_descriptor(shape, shape, arch=gpu).groups[:2]
    words = [f"s_mov_b32 s{44 + n}, {word:#x}" for n, word in enumerate((*group0.words, *group1.words))]
    return [*words, "s_mov_b32 s46, s20", "s_or_b32 s47, s47, s21"]


def _operations(gpu: Target) -> dict[str, Probe]:
    words, traffic = instruction_set(gpu), gpu.hardware.counters

    def timed(instruction: str, kind: str, *setup: str) -> Probe:
        return Probe([instruction, *wait_for(gpu, 0, kind)], setup=setup)

    operations = {
        "vector load": timed(hop(gpu), "load"),
        "store": timed(f"{words.store} {cursor(0)}, v0, {BUFFER} offset:4", "store"),
        "scalar load": timed(f"{words.scalar_load} s40, {BUFFER}, 0x0", "scalar"),
        "LDS": timed(f"{words.lds_load}_b32 v80, {LANE_ADDRESS}", "lds"),
    }
    if words.copy:
        name = "async copy" if traffic["copy"] != traffic["load"] else "copy to LDS"
        operations[name] = timed(words.copy.format(offset=cursor(0), buffer=BUFFER), "copy", "s_mov_b32 m0, 0")
    if "tensor" in traffic:
        operations["tensor copy"] = timed("tensor_load_to_lds s[44:47], s[48:55]", "tensor", *_tensor_setup(gpu))
    return operations


def _counters(gpu: Target, operation: str) -> Probe:
    if operation not in (operations := _operations(gpu)):
        raise SweepError("operation", unknown_name(f"operation on {gpu}", operation, operations))
    return operations[operation]


def _lds_conflicts(gpu: Target, stride: int, width: int) -> Probe:
    if width not in (4, 8, 16):
        raise SweepError("width", f"width is 4, 8 or 16 bytes, not {width!r}.")
    result = "v80" if width == 4 else f"v[80:{79 + width // 4}]"
    read = f"{instruction_set(gpu).lds_load}_b{8 * width} {result}, {LANE_ADDRESS}"
    return Probe([read, *wait_for(gpu, 0, "lds")], lane_stride=within("stride", stride, 0, kernels.LDS_BYTES // 64))


def _policies(gpu: Target) -> list[str]:
    layout = encode("cache_policy", gpu).layout
    hints = [{"th": 1}, {"th": 2}] if "th" in layout else [{name: 1} for name in ("nt", "slc", "dlc") if name in layout]
    policies = [*cache.scope_bits(gpu).values(), *hints]
    spelled = (spell(build("cache_policy", gpu, mode="load", fields=bits)) for bits in policies)
    return list(dict.fromkeys(text or "default" for text in spelled))


def _cache_policy(gpu: Target, policy: str, bytes: int) -> Probe:
    uses = scan(str(policy), gpu, language="asm")
    if policy != "default" and not (len(uses) == 1 and uses[0].text == policy and uses[0].value is not None):
        raise SweepError("policy", unknown_name(f"cache policy on {gpu}", policy, _policies(gpu)))
    return Probe([hop(gpu, policy=policy.replace("default", "")), *wait_for(gpu, 0, "load")], bytes=_size(bytes))


def _custom(gpu: Target, code: str, bytes: int) -> Probe:
    if not isinstance(code, str):
        raise SweepError("code", f"code is text, not {code!r}.")
    try:
        timed = sequences.instructions(code, gpu)
    except FlyvizError as cause:
        raise SweepError("code", cause, cause.line) from None
    return Probe(timed, bytes=_size(bytes))


_SIZES = sorted({size << shift for shift in range(19) for size in (4 * KIB, 6 * KIB) if size << shift <= 1024 * MIB})
EXPERIMENTS = {
    "working_set": Experiment(
        "How long does a load wait, as its buffer grows?", lambda _: {"bytes": _SIZES}, _working_set
    ),
    "wait_depth": Experiment(
        "How long does a wait stall, by how many loads it leaves in flight?",
        lambda _: {"count": range(kernels.MAX_CHASES + 1), "loads": (4, 8, 16), "bytes": (MIB,)},
        _wait_depth,
        lambda count, loads, **_: whole_number("count", count) <= whole_number("loads", loads),
        "count is at most loads",
    ),
    "hiding": Experiment(
        "How much independent work hides a load?",
        lambda _: {"work": (0, 8, 16, 24, 32, 48, 64, 80, 96, 128, 192, 256, 384), "bytes": (MIB,)},
        _hiding,
    ),
    "counters": Experiment(
        "How long does each kind of operation wait?", lambda gpu: {"operation": [*_operations(gpu)]}, _counters
    ),
    "lds_conflicts": Experiment(
        "What do LDS bank conflicts cost?",
        lambda _: {"stride": (4, 8, 16, 32, 64, 128, 256), "width": (4, 8, 16)},
        _lds_conflicts,
        lambda stride, width: not whole_number("stride", stride) % (whole_number("width", width) or 1),
        "stride is a multiple of width",
    ),
    "cache_policy": Experiment(
        "What do the cache policy bits cost?",
        lambda gpu: {"policy": _policies(gpu), "bytes": (4 * KIB,)},
        _cache_policy,
    ),
    "custom": Experiment(
        "How long do these instructions take?",
        lambda gpu: {"code": [sequences.example(gpu)], "bytes": (4 * KIB,)},
        _custom,
    ),
}


def experiment(name: str) -> Experiment:
    if name not in EXPERIMENTS:
        raise unknown_name("study", name, EXPERIMENTS)
    return EXPERIMENTS[name]


def _values(parameter: str, given: Any) -> list[Any]:
    is_single = isinstance(given, str) or not hasattr(given, "__iter__")
    values = [given] if is_single else islice(given, MAX_POINTS + 1)
    return [value if isinstance(value, str) else whole_number(parameter, value) for value in values]


def _too_many_or_none(how_many: str) -> FlyvizError:
    return FlyvizError(f"A study has 1 to {MAX_POINTS:,} points, and these sweeps give {how_many}.")


def points(name: str, gpu: Target, given: Mapping[str, Any]) -> list[tuple[Point, Probe]]:
    """Every combination of the sweeps that makes sense, with the x axis changing fastest."""
    study = experiment(name)
    sweeps = dict(study.sweeps(gpu))
    for parameter, values in given.items():
        if parameter not in sweeps:
            raise unknown_name(f"parameter of {name}", parameter, sweeps)
        sweeps[parameter] = _values(parameter, values)
    lengths = [len(values) for values in sweeps.values()]
    if prod(lengths) > _MAX_COMBINATIONS:
        raise _too_many_or_none("more")
    combinations = (dict(zip(sweeps, reversed(values), strict=True)) for values in product(*reversed(sweeps.values())))
    sensible = [point for point in combinations if study.makes_sense(**point)]
    if not sensible:
        raise _too_many_or_none(f"none: {study.rule}" if study.rule and all(lengths) else "none")
    if len(sensible) > MAX_POINTS:
        raise _too_many_or_none("more")
    return [(point, study.probe(gpu, **point)) for point in sensible]
