"""Writes a value as code, in each language that a user may want to paste it into."""

from flyviz.bits import Value
from flyviz.encodings import cache
from flyviz.encodings.counters import named_counts, spelled
from flyviz.encodings.modifiers import MODIFIERS
from flyviz.generations import GFX12, GFX13
from flyviz.syntax.languages import Language, named
from flyviz.targets import target

_ROCDL_WAITS = "loadcnt storecnt dscnt expcnt asynccnt tensorcnt"
_SIMPLE = "s_waitcnt s_sleep s_setprio s_nop iglp_opt sched_barrier"


def _waits(counters: str) -> str:
    return " ".join(f"s_wait_{counter}" for counter in counters.split())


# For each language: the encodings that have a call of their own, that call, and inline assembly for the rest.
_CALLS: dict[Language, tuple[str, str, str]] = {
    "hip": (
        f"s_waitcnt s_sleep s_setprio iglp_opt sched_barrier {_waits('asynccnt tensorcnt')}",
        "__builtin_amdgcn_{name}({number});",
        'asm volatile("{asm}" ::: "memory");',
    ),
    "flydsl": (
        f"{_SIMPLE} {_waits(_ROCDL_WAITS)}",
        "rocdl.{name}({number})",
        'llvm.inline_asm(None, [], "{asm}", "", has_side_effects=True)',
    ),
    "mlir": (
        f"{_SIMPLE} {_waits(_ROCDL_WAITS)}",
        "rocdl.{dotted} {keywords}",
        'llvm.inline_asm has_side_effects "{asm}", "" : () -> ()',
    ),
    "llvm": (
        f"{_SIMPLE} {_waits(_ROCDL_WAITS + ' kmcnt samplecnt bvhcnt')}",
        "call void @llvm.amdgcn.{dotted}({type} {decimal})",
        'call void asm sideeffect "{asm}", "~{{memory}}"()',
    ),
}


def _policy(value: Value) -> str:
    kind = value.mode or "load"
    words = [name for name, raw in value.fields.items() if raw and name not in (*cache.COMPILER_ONLY, "th", "scope")]
    if value.fields.get("scope"):
        words.insert(0, f"scope:SCOPE_{value.says('scope')}")
    if value.fields.get("th"):
        words.insert(0, f"th:TH_{kind.upper()}_{cache.hint_name(value, kind)}")
    return " ".join(words)


def _instruction(value: Value) -> str | None:
    name = value.encoding
    if name == "s_waitcnt":
        return f"{name} {spelled(named_counts(value) or value.fields)}"
    if name == "depctr":
        return f"{'s_wait_alu' if target(value.arch).generation in GFX12 | GFX13 else 's_waitcnt_depctr'} {value.hex}"
    if name.startswith("s_waitcnt_"):
        return f"{name} null, {value.bits}"
    if name == "s_sendmsg" and value["msg"] >= 128:
        return None
    return f"{name} {_number(value)}" if name.startswith("s_") else None


def _number(value: Value) -> str:
    return str(value.bits) if len(value.fields) == 1 and value.bits < 256 else hex(value.bits)


def _operand(value: Value) -> str:
    if value.encoding == "cache_policy":
        return _policy(value)
    if value.encoding == "hwreg":
        register = value["id"] if value.says("id") == "unknown" else value.says("id")
        return f"hwreg({register}, {value['offset']}, {value['size'] + 1})"
    if value.encoding == "dpp_ctrl":
        return value.says("dpp_ctrl")
    return ", ".join(map(hex, value.words))


def spell(value: Value, language: str = "asm") -> str:
    """An instruction as a statement; an operand or a descriptor as an expression."""
    if value.encoding in MODIFIERS:
        from flyviz.syntax.modifier_spelling import spell_modifiers  # its tables would slow every other decode

        if (modifiers := spell_modifiers(value, named(language))) is not None:
            return modifiers
    written_in, instruction = named(language), _instruction(value)
    if written_in in ("asm", "dump"):
        return instruction or _operand(value)
    with_calls, call, inline = _CALLS[written_in]
    name = value.encoding
    if name in with_calls.split():
        keywords = "|".join(field for field, raw in value.fields.items() if raw) or "none"
        return call.format(
            name=name,
            dotted=name.replace("_", "."),
            number=_number(value),
            decimal=value.bits,
            keywords=keywords if name == "sched_barrier" else value.bits,
            type="i16" if name.startswith("s_wait_") or name in ("s_setprio", "s_nop") else "i32",
        )
    if instruction:
        return inline.format(asm=instruction)
    signed = [word - (word >> 31 << 32) for word in value.words]
    if len(signed) == 1:
        return {"mlir": f"{signed[0]} : i32", "llvm": f"i32 {signed[0]}"}.get(written_in, hex(value.bits))
    return {
        "hip": f"{{{_operand(value)}}}",
        "flydsl": f"[{_operand(value)}]",
        "mlir": f"dense<{signed}> : vector<{len(signed)}xi32>",
        "llvm": f"<{len(signed)} x i32> <{', '.join(f'i32 {word}' for word in signed)}>",
    }[written_in]
