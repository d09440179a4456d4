"""The magic operands of assembly instructions, written as numbers or with their fields named."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from flyviz.encodings import barriers, cache, control, counters, events, lanes, scheduling
from flyviz.encodings.catalogue import ALIASES, build, encode, encoding, read
from flyviz.findings import Finding, Fix, FlyvizError, counted, unknown_name
from flyviz.isa.statements import Symbols, split_operands
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.mentions import Mention, Reading, access_kind, numeric
from flyviz.targets import Target

_WITH_IMMEDIATES = (counters, events, barriers, scheduling, control)  # so that parsing loads no other table
IMMEDIATES = {
    **{kind.name: kind.name for table in _WITH_IMMEDIATES for kind in table.ENCODINGS if kind.name.startswith("s_")},
    **{alias: name for alias, name in ALIASES.items() if alias.startswith("s_")},
}
"""The instructions whose last operand is an encoding."""

_INSIDE = r"\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"
_NAMED = re.compile(rf"\b(?:depctr_)?([a-z]\w*?)(_sat)?\s*{_INSIDE}", re.I)
_NULL_WITH_NO_COMMA = re.compile(r"^null\s+(?![\s,])")
_EVENT = re.compile(r"\{\s*(?P<field>\w+)\s*:(?P<value>[^}]*)\}")
_FLAG = r"(?:glc|slc|dlc|scc|sc0|sc1|nt|nv|th:\w+|scope:\w+)(?!\S)"
_POLICY = re.compile(rf"(?<![^\s]){_FLAG}(?:\s+{_FLAG})*")
_MACRO = re.compile(rf"\b(hwreg|sendmsg|swizzle){_INSIDE}")
_LANE_LIST = re.compile(r"\b(quad_perm|dpp8):\[([^\]]*)\]")
_LANE_MOVE = re.compile(rf"\b({'|'.join(dict.fromkeys(move.name for move in lanes.MOVES[1:]))})\b(?::(\w+))?")
_BARE = {
    "vmcnt": "s_waitcnt",
    "lgkmcnt": "s_waitcnt",
    "expcnt": "s_waitcnt",
    "depctr": "s_wait_alu",
    "instid0": "s_delay_alu",
}
_HWREG_OPERAND = {"s_getreg_b32": -1, "s_setreg_b32": 0, "s_setreg_imm32_b32": 0}
_VECTOR_MEMORY = ("buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_", "tensor_")


def immediate(mnemonic: str, operands: str, symbols: Symbols, gpu: Target) -> Reading:
    """The value of an instruction in IMMEDIATES."""
    name = IMMEDIATES[mnemonic]
    layout = encoding(name).layout(gpu)
    if name.startswith("s_waitcnt_"):
        register, _, operands = _NULL_WITH_NO_COMMA.sub("null, ", operands).rpartition(",")
        if register.strip().lower() not in ("null", ""):
            symbols.evaluate(register)  # raises for a real register, which adds its run-time value
    if event := _EVENT.fullmatch(operands):
        value = build(name, gpu, {event["field"]: symbols.evaluate(event["value"])})
        if not value.fields.get("export_ready"):
            return Reading(value)
        bug = Finding("warning", "assembler-bug", events.PARSER_BUG, fix=Fix(value.bits))
        return Reading(value, findings=(*value.findings, bug))
    if not _NAMED.match(operands):
        return numeric(name, operands, "asm", gpu, symbols.lookup)
    if rest := _NAMED.sub("", operands).strip(" \t&,|"):
        raise NotConstant(f"`{rest[:40]}` is not a field of {mnemonic}, so the operand is not known here.")
    fields: dict[str, int | str] = {}
    for field, saturating, text in _NAMED.findall(operands):
        known = layout[field.lower()]
        given = text.strip() if known.names else symbols.evaluate(text)
        fields[known.name] = min(int(given), known.max) if saturating and not known.names else given
    return Reading(build(name, gpu, fields))


def _policy(flags: str, mnemonic: str, gpu: Target) -> Reading:
    fields: dict[str, int | str] = {}
    kind = access_kind(mnemonic)
    for flag in flags.split():
        name, _, setting = flag.partition(":")
        if name == "th":
            kind = access_kind(setting.lower()) or kind
            hint = setting.split("_", 2)[-1].replace("DEFAULT", "RT").replace("RT_RETURN", "RETURN")
            fields[name] = 3 if hint == "BYPASS" else hint
        else:
            fields[name] = setting.removeprefix("SCOPE_") or 1
    return Reading(build("cache_policy", gpu, mode=kind, fields=fields))


def _hwreg(parts: list[str], symbols: Symbols, gpu: Target) -> Reading:
    name = parts[0].replace("HW_REG_WAVE_", "HW_REG_")
    fields: dict[str, int | str] = {"id": name if name.startswith("HW_REG_") else symbols.evaluate(name)}
    if len(parts) == 3:
        offset, size = map(symbols.evaluate, parts[1:])
        fields.update(offset=offset, size=size - 1)
    return Reading(build("hwreg", gpu, fields))


def _sendmsg(parts: list[str], symbols: Symbols, gpu: Target) -> Reading:
    operations = {name: raw for table in control.OPERATIONS.values() for raw, name in table.items()}
    given = [part if part.startswith("MSG_") else operations.get(part) for part in parts]
    numbers = [symbols.evaluate(part) if known is None else known for part, known in zip(parts, given, strict=True)]
    fields = dict(zip(("msg", "op", "stream"), numbers, strict=False))
    if "op" not in encoding("s_sendmsg").layout(gpu):  # from gfx11 an operation lies within the message's 8 bits
        base = encode("s_sendmsg", gpu, msg=fields["msg"])
        return Reading(read("s_sendmsg", base.bits | int(fields.get("op", 0)) << 4, gpu))
    return Reading(build("s_sendmsg", gpu, fields))


def _bitmask(pattern: str) -> dict[str, int]:
    bits = {"and_mask": "pi", "or_mask": "1", "xor_mask": "i"}
    return {name: sum(1 << n for n, c in enumerate(reversed(pattern)) if c in chars) for name, chars in bits.items()}


_SWIZZLES: dict[str, tuple[int, str, Callable[..., dict[str, int]]]] = {
    "QUAD_PERM": (4, "quad", lambda *chosen: {f"lane{i}": lane for i, lane in enumerate(chosen)}),
    "BITMASK_PERM": (1, "bitmask", _bitmask),
    "SWAP": (1, "bitmask", lambda size: {"xor_mask": size}),
    "REVERSE": (1, "bitmask", lambda size: {"xor_mask": size - 1}),
    "BROADCAST": (2, "bitmask", lambda size, lane: {"and_mask": 32 - size, "or_mask": lane}),
    "ROTATE": (2, "rotate", lambda direction, amount: {"direction": direction, "amount": amount}),
    "FFT": (1, "fft", lambda mask: {"mask": mask}),
}


def _swizzle(parts: list[str], symbols: Symbols, gpu: Target) -> Reading:
    if parts[0] not in _SWIZZLES:
        raise unknown_name("swizzle", parts[0], _SWIZZLES)
    count, mode, fields = _SWIZZLES[parts[0]]
    if len(parts) != 1 + count:
        raise FlyvizError(f"swizzle({parts[0]}) takes {counted(count, 'arguments')}.")
    given = [part.strip('"') if fields is _bitmask else symbols.evaluate(part) for part in parts[1:]]
    return Reading(build("ds_swizzle", gpu, mode=mode, fields=fields(*given)))


def _lane_list(name: str, parts: list[str], symbols: Symbols, gpu: Target) -> Reading:
    chosen = [symbols.evaluate(part) for part in parts]
    size = 8 if name == "dpp8" else 4
    if len(chosen) != size or not set(chosen) <= set(range(size)):
        raise FlyvizError(f"{name} takes {size} lanes, each from 0 to {size - 1}.")
    bits = sum(lane * size**place for place, lane in enumerate(chosen))
    return Reading(read("dpp8" if name == "dpp8" else "dpp_ctrl", bits, gpu))


def _lane_move(name: str, amount_text: str, symbols: Symbols, gpu: Target) -> Reading:
    encoding("dpp_ctrl").layout(gpu)  # raises where it is unknown
    amount = symbols.evaluate(amount_text or "0")
    for move in lanes.MOVES:
        if move.name == name and amount in move.amounts and gpu.generation in move.on:
            return Reading(read("dpp_ctrl", move.base + amount, gpu))
    raise FlyvizError(f"{gpu} has no DPP control {name}:{amount}.")


_MACROS = {"hwreg": ("hwreg", _hwreg), "sendmsg": ("s_sendmsg", _sendmsg), "swizzle": ("ds_swizzle", _swizzle)}


def _named_operand(code: str, symbols: Symbols, gpu: Target) -> Mention | None:
    if macro := _MACRO.search(code):
        name, inside = macro.groups()
        kind, reader = _MACROS[name]
        return Mention(*macro.span(), kind, partial(reader, split_operands(inside), symbols, gpu))
    if lane_list := _LANE_LIST.search(code):
        name, inside = lane_list.groups()
        kind = "dpp8" if name == "dpp8" else "dpp_ctrl"
        return Mention(*lane_list.span(), kind, partial(_lane_list, name, split_operands(inside), symbols, gpu))
    if move := _LANE_MOVE.search(code):
        name, amount = move.groups("")
        return Mention(*move.span(), "dpp_ctrl", partial(_lane_move, name, amount, symbols, gpu))
    return None


def in_instruction(code: str, mnemonic: str, operands: str, symbols: Symbols, gpu: Target) -> Iterator[Mention]:
    """The encodings in one instruction, or in operands pasted with no instruction. Places count within `code`."""

    def as_number(kind: str, text: str) -> Mention:
        return Mention(0, len(code), kind, partial(numeric, kind, text, "asm", gpu, symbols.lookup))

    if operands[:1] == "(" and (bare := _BARE.get(mnemonic.partition("_")[0])):
        mnemonic, operands = bare, code
    if named := _named_operand(code, symbols, gpu):
        yield named
    elif mnemonic in IMMEDIATES:
        yield Mention(0, len(code), IMMEDIATES[mnemonic], partial(immediate, mnemonic, operands, symbols, gpu))
    elif mnemonic in _HWREG_OPERAND:
        yield as_number("hwreg", split_operands(operands)[_HWREG_OPERAND[mnemonic]])
    elif mnemonic == "ds_swizzle_b32":
        yield as_number("ds_swizzle", operands.partition("offset:")[2] or "0")
    elif (policy := _POLICY.search(code)) and (mnemonic.startswith(_VECTOR_MEMORY) or not policy.start()):
        yield Mention(*policy.span(), cache.ENCODINGS[0].name, partial(_policy, policy[0], mnemonic, gpu))
