"""What the instructions do, by the ISA manuals. LLVM's disassembler has already said which ones a GPU has.

Each becomes a function of the wave. An ALU instruction that is not in the table takes its slot, and leaves garbage.
"""

import operator
import re
import struct
from collections import Counter
from functools import partial

from stand_in_hip.errors import Fault

_WORD = (1 << 32) - 1
_REGISTER = re.compile(r"\b([sv])(?:(\d+)\b|\[(\d+):(\d+)\])")
_ALU = {
    "mov_b32": lambda value: value,
    "add_u32": operator.add,
    "add_i32": operator.add,
    "sub_u32": operator.sub,
    "sub_i32": operator.sub,
    "and_b32": operator.and_,
    "or_b32": operator.or_,
    "lshlrev_b32": lambda shift, value: value << (shift & 31),
    "mul_u32_u24": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "cmp_gt_i32": lambda a, b: int(a ^ 1 << 31 > b ^ 1 << 31),
}


def _illegal(instruction, why):
    return Fault(f"`{instruction.mnemonic} {instruction.operands}` {why}", "hipErrorLaunchFailure")


def _operand(text):
    """The names of its registers, or its one constant."""
    word = text.split(" ")[0]
    if match := _REGISTER.fullmatch(word):
        file, only, first, last = match.groups()
        return [f"{file}{number}" for number in range(int(only or first), int(only or last) + 1)]
    if re.fullmatch(r"-?\d+|0x\w+", word):
        return [int(word, 0) & _WORD]
    return [0] if word in ("null", "off") else [word]


def _offset(instruction):
    match = re.search(r"\boffset:(\S+)", instruction.operands)
    return int(match[1], 0) if match else 0


def _spread(values, lanes):
    return values if len(values) == lanes else values * lanes


def _compute(function, target, sources, wave):
    values = [wave.read(source) for source in sources]
    if None in values:
        wave.registers[target] = None
        return
    lanes = wave.lanes if target[0] == "v" else 1
    columns = [_spread(value, lanes) for value in values]
    wave.registers[target] = tuple([result & _WORD for result in map(function, *columns)])


def _spoil(targets, wave):
    wave.registers.update(dict.fromkeys(targets))


def _wait(limits, wave):
    for counter, limit in limits:
        wave.wait(counter, limit)


def _read_timer(counts, bits, targets, is_counted, wave):
    value = wave.timer(counts) % (1 << bits)
    results = {target: (value >> 32 * n & _WORD,) for n, target in enumerate(targets)}
    if is_counted:
        wave.send("scalar", wave.planted["scalar"], results)
    else:
        wave.registers.update(results)


def _addresses(wave, vector, scalar, offset):
    (base,) = wave.address(scalar)
    return [base + address + offset for address in wave.address(vector)]


def _fetch(wave, targets, addresses):
    form = f"<{len(targets)}I"
    lanes = [struct.unpack(form, wave.memory.span(address, 4 * len(targets))) for address in addresses]
    return dict(zip(targets, zip(*lanes, strict=True), strict=True))


def _latency(wave, address, skips_l1=False):
    size = len(wave.memory.block_at(address))
    for level in ("L2", "L3") if skips_l1 else ("L1", "L2", "L3"):
        if size <= wave.planted[f"{level} bytes"]:
            return wave.planted[level]
    return wave.planted["DRAM"]


def _scalar_load(targets, base, offset, wave):
    wave.send("scalar", wave.planted["scalar"], _fetch(wave, targets, _addresses(wave, offset, base, 0)))


def _load(targets, vector, scalar, offset, skips_l1, wave):
    addresses = _addresses(wave, vector, scalar, offset)
    wave.send("load", _latency(wave, addresses[0], skips_l1), _fetch(wave, targets, addresses))


def _store(vector, sources, scalar, offset, wave):
    for lane, address in enumerate(_addresses(wave, vector, scalar, offset)):
        words = [values[lane] if values else 0xDEADBEEF for values in map(wave.read, sources)]
        struct.pack_into(f"<{len(words)}I", wave.memory.span(address, 4 * len(words)), 0, *words)
    wave.send("store", wave.planted["store"])


def _copy(in_lds, vector, scalar, wave):
    addresses = _addresses(wave, vector, scalar, 0)
    wave.memory.span(max(addresses), 4)
    wave.check_lds(max(wave.address(in_lds)), 4)
    wave.send("copy", _latency(wave, addresses[0]) + wave.planted["copy"])


def _tensor_copy(group0, wave):
    """The descriptor's second word is the address in LDS, and its next 57 bits the one in memory."""
    wave.check_lds(wave.address(group0[1:2])[0], 4)
    wave.memory.span(wave.address(group0[2:])[0] % (1 << 57), 4)
    wave.send("tensor", wave.planted["L2"] + wave.planted["tensor"])


def _access_lds(targets, vector, offset, dwords, wave):
    """A pass serves one dword of each bank, and lanes are served in groups that could fill the banks."""
    addresses = [address + offset for address in wave.address(vector)]
    wave.check_lds(max(addresses), 4 * dwords)
    group, extra_passes = wave.gpu.lds_banks // dwords, 0
    for first in range(0, len(addresses), group):
        words = {address // 4 + n for address in addresses[first : first + group] for n in range(dwords)}
        extra_passes += max(Counter(word % wave.gpu.lds_banks for word in words).values()) - 1
    wave.send("lds", wave.planted["LDS"] + extra_passes * wave.planted["LDS pass"], dict.fromkeys(targets))


def _shuffle(targets, wave):
    wave.send("lds", wave.planted["LDS"], dict.fromkeys(targets))


def waiting(instruction):
    """The function of a wait for counters, which takes no issue slot; None for any other instruction."""
    mnemonic, operands, _ = instruction
    if mnemonic == "s_waitcnt":
        return partial(_wait, [(name, int(limit)) for name, limit in re.findall(r"(\w+)\((\d+)\)", operands)])
    if match := re.fullmatch(r"s_wait(?:cnt)?_([a-z]+cnt)", mnemonic):
        return partial(_wait, [(match[1], int(operands.split()[-1], 0))])
    return None


def _timer(instruction, operands, gpu):
    named = re.search(r"HW_REG_SHADER_CYCLES\w*|MSG_RTN_GET_REALTIME", instruction.operands)
    name = named[0] if named else instruction.mnemonic
    if name not in gpu.timers:
        raise _illegal(instruction, "is no timer of this GPU")
    counts, bits = gpu.timers[name]
    if field := re.search(r", 0, (\d+)\)", instruction.operands):
        bits = min(bits, int(field[1]))
    is_counted = instruction.mnemonic.startswith(("s_mem", "s_sendmsg"))
    return partial(_read_timer, counts, bits, operands[0], is_counted)


def _memory_access(instruction, operands, gpu):
    mnemonic, modifiers = instruction.mnemonic, instruction.operands.split()
    if re.match(r"s_load_(dword|b32|b64|b96|b128|b256|b512)", mnemonic):
        return partial(_scalar_load, *operands)
    if mnemonic.startswith("global_load_async_to_lds"):
        return partial(_copy, *operands)
    if mnemonic.startswith("global_load_lds") or "lds" in modifiers:
        return partial(_copy, ["m0"], *operands)
    if re.match(r"global_load_(dword|b32|b64|b96|b128)", mnemonic):
        return partial(_load, *operands, _offset(instruction), any(bit in modifiers for bit in gpu.skips_l1))
    if re.match(r"global_store_(dword|b32|b64|b96|b128)", mnemonic):
        return partial(_store, *operands, _offset(instruction))
    if mnemonic == "tensor_load_to_lds":
        return partial(_tensor_copy, operands[0])
    if re.match(r"ds_(read|load)_b(32|64|128)$", mnemonic):
        return partial(_access_lds, *operands, _offset(instruction), len(operands[0]))
    if re.match(r"ds_(write|store)_b(32|64|128)$", mnemonic):
        return partial(_access_lds, [], operands[0], _offset(instruction), len(operands[1]))
    if re.match(r"ds_(swizzle|b?permute)", mnemonic):
        return partial(_shuffle, operands[0])
    raise _illegal(instruction, "is beyond the stand-in")


def effect(instruction, kernel, gpu):
    """The function of an instruction that is neither a wait nor a branch; None if it only takes its slot."""
    for file, only, _, last in _REGISTER.findall(instruction.operands):
        if int(only or last) >= (kernel.vgprs if file == "v" else kernel.sgprs):
            raise _illegal(instruction, "uses a register past the descriptor's count")
    mnemonic = instruction.mnemonic
    operands = [_operand(text) for text in instruction.operands.split(", ")]
    if re.match(r"s_(getreg|sendmsg_rtn|mem(real)?time|get_shader_cycles)", mnemonic):
        return _timer(instruction, operands, gpu)
    if mnemonic.startswith("global_prefetch"):
        return None
    if not mnemonic.startswith(("s_", "v_")) or re.match(r"s_(buffer_)?(load|store|atomic)", mnemonic):
        return _memory_access(instruction, operands, gpu)
    if mnemonic.startswith("s_cmp"):
        operands.insert(0, ["scc"])
    if function := _ALU.get(re.sub(r"^[sv]_|(?<=^s_...)_co|_nc|_e32$|_e64$", "", mnemonic)):
        return partial(_compute, function, operands[0][0], [operand[0] for operand in operands[1:]])
    return partial(_spoil, operands[0]) if len(operands) > 1 else None
