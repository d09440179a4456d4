"""Porting field by field, and the rules that add a step to that."""

from flyviz.bits import Field, Layout, Value
from flyviz.encodings.catalogue import build, encode
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.lanes import lane_sources
from flyviz.encodings.porting.ported import Ported
from flyviz.findings import Finding, FlyvizError, listed
from flyviz.targets import Target

_REGISTER_BITS = 32


def port_by_name(value: Value, here: Target, there: Target) -> Ported:
    """Carries each field over by its name, and each enum by its name."""
    layout = ENCODINGS[value.encoding].layout(there, value.mode)
    fields: dict[str, int | str] = {}
    findings = []
    for old in value.layout.fields:
        name, raw = old.name, value[old.name]
        if name not in layout:
            if raw != old.default:
                findings.append(Finding("warning", "dropped", f"{there} has no {name} here, so its {raw} is lost."))
            continue
        new, meaning = layout[name], old.says(raw)
        if old.names and old.names != new.names:
            if meaning not in new.names.values():
                raise FlyvizError(f"{there} has no {name} that matches {meaning}.")
            fields[name] = meaning
            continue
        fields[name] = raw
        if new.says(raw) != meaning:
            message = f"{name} {raw} is {meaning} on {here}, and {new.says(raw)} on {there}."
            findings.append(Finding("note" if name == "dpp_ctrl" else "warning", "unit-changed", message))
    return Ported([build(value.encoding, there, fields, value.mode)], findings)


def port_dpp(value: Value, here: Target, there: Target) -> Ported:
    ported = port_by_name(value, here, there)
    (control,) = ported.values
    if lane_sources(control) is None:
        raise FlyvizError(
            f"{there} has no DPP control {value.says('dpp_ctrl')}; use ds_swizzle, ds_bpermute or v_permlane."
        )
    return ported


def port_elf_flags(value: Value, here: Target, there: Target) -> Ported:
    flags = build(value.encoding, there, {**value.fields, "mach": there.mach})
    message = f"Code must be rebuilt for {there}; new flags alone do not make it run there."
    return Ported([flags], [Finding("note", "rebuild", message)])


def port_hwreg(value: Value, here: Target, there: Target) -> Ported:
    """The register by its name, and within it the same fields, which may have moved."""
    (same_bits,) = port_by_name(value, here, there).values
    register = ENCODINGS.get(value.says("id").removeprefix("HW_REG_").lower())
    if register is None or here.generation not in register.on or there.generation not in register.on:
        return Ported([same_bits], [])

    width = value["size"] + 1
    mask = ((1 << width) - 1) << value["offset"]
    layout = register.layout(there)
    selected = _fields_under(mask, register.layout(here))
    if selected == _fields_under(mask, layout):
        return Ported([same_bits], [])
    if width == _REGISTER_BITS:
        message = f"{register.name.upper()} has other fields on {there}."
        return Ported([same_bits], [Finding("warning", "fields-moved", message)])

    field = _moved_field(selected, mask, layout)
    if field is None:
        raise FlyvizError(
            f"{there} has no such bits in {register.name.upper()}: here they hold {listed(selected) or 'nothing'}."
        )
    ((high, low),) = field.ranges
    moved = encode("hwreg", there, id=same_bits["id"], offset=low, size=high - low)
    return Ported([moved], [Finding("note", "fields-moved", f"{field.name} is at bits {field.bits} on {there}.")])


def _fields_under(mask: int, layout: Layout) -> dict[str, int]:
    """The fields that `mask` overlaps, each with its own mask."""
    return {field.name: field.mask for field in layout.fields if field.mask & mask}


def _moved_field(selected: dict[str, int], mask: int, layout: Layout) -> Field | None:
    """A hwreg can follow only one whole field, and only to a place where it is in one piece."""
    if list(selected.values()) != [mask]:
        return None
    (name,) = selected
    if name not in layout or len(layout[name].ranges) > 1:
        return None
    return layout[name]
