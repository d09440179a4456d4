"""The values that mean the same on another GPU. Where nothing does, the safe ones, with the reason."""

from collections.abc import Callable, Mapping

from flyviz.bits import Value
from flyviz.encodings import cache, events
from flyviz.encodings.buffer import stride_bytes
from flyviz.encodings.buffer_builder import buffer_descriptor
from flyviz.encodings.catalogue import ENCODINGS, build, encode, read
from flyviz.encodings.counters import WAITS, capacity, counts, waits_on
from flyviz.encodings.lanes import lane_sources
from flyviz.findings import Finding, FlyvizError, listed
from flyviz.generations import GFX9, GFX94, GFX125, RDNA, RDNA3
from flyviz.targets import Target, target

Ported = tuple[list[Value], list[Finding]]

# What does a kind of traffic's work on a GPU that lacks it: a copy to LDS becomes a load and an LDS store.
_STAND_INS = {"copy": ("load", "lds"), "tensor": ("copy", "load", "lds"), "sample": ("load",), "bvh": ("load",)}
_RARE = {"sample", "bvh"}


def wait_values(gpu: Target, limits: Mapping[str, int]) -> list[Value]:
    """The instructions that impose these limits on `gpu`'s own counters."""
    grouped: dict[str, dict[str, int]] = {}
    for counter, count in limits.items():
        grouped.setdefault(waits_on(gpu)[counter].encoding, {})[counter] = count
    return [build(name, gpu, fields) for name, fields in grouped.items()]


def _split_limits(counter: str, count: int, here: Target, there: Target, notes: list[Finding]) -> dict[str, int]:
    """One counter's limit, as limits on the counters of `there`."""
    theirs = there.hardware.counters
    kinds = [kind for kind, name in here.hardware.counters.items() if name == counter]
    if here.generation in GFX9 and counter == "vmcnt" and theirs.get("copy") not in (None, "vmcnt"):
        kinds.remove("copy")
        message = f"Copies to LDS count on {theirs['copy']} on {there}: if this wait guards any, add s_wait_asynccnt 0."
        notes.append(Finding("note", "counter-split", message))
    targets = {theirs[kind]: kind for kind in reversed(kinds) if kind in theirs}
    if not targets:
        stand_ins = dict.fromkeys((theirs[kind] for kind in _STAND_INS.get(kinds[0], ()) if kind in theirs), 0)
        advice = "so this drains the operations that stand in for them" if stand_ins else "so no wait is needed"
        notes.append(
            Finding(
                "warning" if stand_ins else "note",
                "no-such-counter",
                f"{there} lacks what {counter} counts, {advice}.",
            )
        )
        return stand_ins
    if count == 0 or len(targets) == 1:
        return dict.fromkeys(sorted(targets), count)
    main = theirs[kinds[0]]
    limits = dict.fromkeys(sorted(targets), 0)
    if "store" in targets.values():
        message = (
            f"{counter}({count}) counts loads and stores in one queue, and {there} counts them apart, so only 0 is as "
            f"safe. If the newest {count} are all loads, {main} {count} is enough."
        )
        notes.append(Finding("warning", "counter-split", message))
        return limits
    others = listed(name for name in limits if name != main)
    caveat = f" If any of the newest {count} is an image operation, {main} needs 0 too." * (counter == "vmcnt")
    message = f"{counter} is split on {there}: {main} keeps the count, and {others} must drain.{caveat}"
    notes.append(Finding("note", "counter-split", message))
    return {**limits, main: count}


def _wait(value: Value, here: Target, there: Target) -> Ported:
    notes: list[Finding] = []
    limits: dict[str, int] = {}
    for counter, count in counts(value).items():
        for name, limit in _split_limits(counter, count, here, there, notes).items():
            largest = capacity(there, name) - 1
            if limit > largest:
                message = f"{name} on {there} cannot wait at {limit}; {largest} is the nearest safe count."
                notes.append(Finding("note", "stricter", message))
            limits[name] = min(limit, largest, limits.get(name, limit))
            mine = here.hardware.counters
            extra = [
                k
                for k, n in there.hardware.counters.items()
                if n == name and mine.get(k, counter) != counter and k not in _RARE
            ]
            if extra:
                message = f"{name} also counts {listed(extra)} operations on {there}, so this may wait longer."
                notes.append(Finding("note", "counter-merged", message))
            if "scalar" in extra and limit:
                message = f"Scalar loads return in any order: if one may be pending here, use {name}(0), as LLVM does."
                notes.append(Finding("warning", "counter-merged", message))
    return wait_values(there, limits), notes


def _event(value: Value, here: Target, there: Target) -> Ported:
    return [read(value.encoding, events.PORTABLE[events.waits(value)], there)], []


def _descriptor(value: Value, here: Target, there: Target) -> Ported:
    old, is_whole = value.fields, value.encoding == "buffer_rsrc"
    if old.get("swizzle_enable") or old.get("add_tid_enable"):
        raise FlyvizError(
            f"Swizzled addressing differs on {there} in ways that no source maps; build this one by hand."
        )
    stride, size, check = (
        stride_bytes(old),
        old.get("num_records", 0),
        value.says("oob_select") if "oob_select" in old else "",
    )
    in_records = here.generation is not GFX125 and check != "raw bytes"
    unchecked = check == "only if empty" and (size > 0 or not is_whole)
    size *= (stride or 1) if in_records else 1
    fields = buffer_descriptor(
        there, old.get("base_address", 0), size - size % (stride or 1), stride=stride, bounds_check=not unchecked
    ).fields
    fields |= {name: raw for name, raw in old.items() if name.startswith("dst_sel") and name in fields}
    kept = "base, size, stride and bounds check" if is_whole else "bounds check of a buffer with no stride"
    notes = [
        Finding("note", "rebuilt", f"This keeps the {kept}, with a plain 32-bit format; typed loads need their own.")
    ]
    if here.generation in RDNA and there.generation in RDNA:
        fields |= {name: old[name] for name in ("oob_select", "num_records") if name in old}
    elif check.endswith("stride") and "oob_select" in fields:
        fields["oob_select"] = int(there.generation is GFX125)
    elif check.endswith("stride") or (stride and not in_records and there.generation is not GFX125):
        message = f"{there} checks only the index of a strided buffer, so an offset past its record gets through."
        notes.append(Finding("warning", "weaker-check", message))
    if not is_whole and here.generation not in RDNA and there.generation in RDNA:
        message = f"If the buffer has a stride, set oob_select to 1: otherwise {there} does not check its index."
        notes.append(Finding("note", "stride-unknown", message))
    if not is_whole and unchecked and there.generation not in RDNA:
        message = f"{there} always checks bounds: pass num_records {fields['num_records']:#x} to get the same effect."
        notes.append(Finding("warning", "always-checked", message))
    if not is_whole and (here.generation is GFX125) != (there.generation is GFX125):
        notes.append(
            Finding("note", "unit-changed", "With a stride, num_records is in bytes on gfx1250, and in records before.")
        )
    layout = ENCODINGS[value.encoding].layout(there)
    return [build(value.encoding, there, {k: v for k, v in fields.items() if k in layout})], notes


def _hwreg(value: Value, here: Target, there: Target) -> Ported:
    """The register by its name, and within it the same fields, which may have moved."""
    (new,), _ = _by_name(value, here, there)
    register = ENCODINGS.get(value.says("id").removeprefix("HW_REG_").lower())
    if not register or (here.generation | there.generation) not in register.on:
        return [new], []
    mask = (2 << value["size"]) - 1 << value["offset"]
    mine, theirs = ({f.name: f for f in register.layout(gpu).fields if f.mask & mask} for gpu in (here, there))
    if {name: f.mask for name, f in mine.items()} == {name: f.mask for name, f in theirs.items()}:
        return [new], []
    if value["size"] == 31:
        return [new], [Finding("warning", "fields-moved", f"{register.name.upper()} has other fields on {there}.")]
    name, layout = next(iter(mine), ""), register.layout(there)
    if len(mine) > 1 or name not in layout or mine[name].mask != mask or len(layout[name].ranges) > 1:
        raise FlyvizError(
            f"{there} has no such bits in {register.name.upper()}: here they hold {listed(mine) or 'nothing'}."
        )
    high, low = layout[name].ranges[0]
    moved = encode("hwreg", there, id=new["id"], offset=low, size=high - low)
    return [moved], [Finding("note", "fields-moved", f"{name} is at bits {layout[name].bits} on {there}.")]


def _elf_flags(value: Value, here: Target, there: Target) -> Ported:
    note = Finding("note", "rebuild", f"Code must be rebuilt for {there}; new flags alone do not make it run there.")
    return [build(value.encoding, there, {**value.fields, "mach": there.mach})], [note]


def _non_temporal(gpu: Target, atomic: bool) -> dict[str, int]:
    layout = ENCODINGS["cache_policy"].layout(gpu)
    return {"th": 2 if atomic else 1} if "th" in layout else {"nt" if "nt" in layout else "slc": 1}


def _policy(value: Value, here: Target, there: Target) -> Ported:
    old, atomic = value.fields, value.mode == "atomic"
    layout = ENCODINGS[value.encoding].layout(there, value.mode)
    new = {name: old[name] for name in (*cache.COMPILER_ONLY, "nv") if name in old and name in layout}
    hint = old.get("th", 0)
    streams = bool(hint & 2) if atomic and "th" in old else _non_temporal(here, atomic).items() <= old.items()
    reach = cache.reach(value, here)
    if atomic:
        reach = 4 if old.get("sc1") or old.get("scc") else reach if "scope" in old else 3
        if "scope" in layout or (there.generation in GFX94 and reach == 4):
            new.update(cache.reach_bits(there)[reach if "scope" in layout else 3])
    else:
        new.update(cache.reach_bits(there)[reach])
    if streams:
        new.update(_non_temporal(there, atomic))
    if atomic and (hint & 1 or old.get("glc") or old.get("sc0")):
        returns = next(name for name in ("th", "sc0", "glc") if name in layout)
        new[returns] = new.get(returns, 0) | 1
    kind = value.mode or "load or store (pass mode='atomic' for an atomic)"
    message = (
        f"Read as {'an' if atomic else 'a'} {kind} with {cache.REACHES[reach]} scope{', non-temporal' * streams}. "
        "Caches differ between "
        "generations, so check what orders it against other waves."
    )
    notes = [Finding("note", "policy-reading", message)]
    scoped_here, scoped_there = ("scope" in each or "sc1" in each for each in (value.layout, layout))
    if scoped_there and not scoped_here and reach < 4 and value.mode != "load":
        system = "scope:SCOPE_SYS" if "scope" in layout else "sc1" if atomic else "sc0 sc1"
        message = (
            f"On {here} an atomic or an atomic store has the same bits at every scope, and on {there} it does not. "
            f"If this is one, {system} is the widest."
        )
        notes.append(Finding("warning" if atomic else "note", "scope-unknown", message))
    if "th" in old and "th" in layout:
        new["th"] = hint
    elif hint > (3 if atomic else 1) or (old.get("dlc") and old["slc"] and here.generation is RDNA3):
        notes.append(
            Finding("warning", "dropped", f"{there} has no match for this temporal hint, which affects only speed.")
        )
    return [build(value.encoding, there, mode=value.mode, fields=new)], notes


def _lanes(value: Value, here: Target, there: Target) -> Ported:
    moved = _by_name(value, here, there)
    if lane_sources(moved[0][0]) is None:
        raise FlyvizError(
            f"{there} has no DPP control {value.says('dpp_ctrl')}; use ds_swizzle, ds_bpermute or v_permlane."
        )
    return moved


def _by_name(value: Value, here: Target, there: Target) -> Ported:
    """Carries each field over by its name, and each enum by its name."""
    layout = ENCODINGS[value.encoding].layout(there, value.mode)
    new: dict[str, int | str] = {}
    notes = []
    for each in value.layout.fields:
        raw = value[each.name]
        if each.name not in layout:
            if raw != each.default:
                notes.append(Finding("warning", "dropped", f"{there} has no {each.name} here, so its {raw} is lost."))
            continue
        theirs = layout[each.name]
        if each.names and each.names != theirs.names:
            if each.says(raw) not in theirs.names.values():
                raise FlyvizError(f"{there} has no {each.name} that matches {each.says(raw)}.")
            new[each.name] = each.says(raw)
            continue
        new[each.name] = raw
        if each.says(raw) != theirs.says(raw):
            message = f"{each.name} {raw} is {each.says(raw)} on {here}, and {theirs.says(raw)} on {there}."
            notes.append(Finding("note" if each.name == "dpp_ctrl" else "warning", "unit-changed", message))
    return [build(value.encoding, there, mode=value.mode, fields=new)], notes


def _format(value: Value, here: Target, there: Target) -> Ported:
    name = "_".join(value.says(field) for field in value.fields)
    if "format" in ENCODINGS[value.encoding].layout(there):
        return [encode(value.encoding, there, format=name)], []
    data, _, number = name.rpartition("_")
    return [encode(value.encoding, there, data_format=data, num_format=number)], []


_RULES: dict[str, Callable[[Value, Target, Target], Ported]] = {
    **dict.fromkeys(WAITS, _wait),
    **{each.name: _policy for each in cache.ENCODINGS},
    "s_wait_event": _event,
    "buffer_rsrc": _descriptor,
    "buffer_flags": _descriptor,
    "buffer_format": _format,
    "hwreg": _hwreg,
    "elf_e_flags": _elf_flags,
    "dpp_ctrl": _lanes,
    "dpp16": _lanes,
}


def translate(value: Value, there: Target) -> Ported:
    """A value that is suspect where it stands is ported as it reads, and stays suspect."""
    here = target(value.arch)
    suspect = [each for each in value.findings if each.severity != "note"]
    if here.generation is there.generation and not (value.encoding in WAITS and value.findings):
        return [read(value.encoding, value.bits, there, value.mode)], suspect
    values, findings = _RULES.get(value.encoding, _by_name)(value, here, there)
    return values, list(dict.fromkeys([*suspect, *findings]))
