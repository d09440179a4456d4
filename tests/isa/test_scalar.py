"""What scalar instructions compute, against LLVM's folding of the same operation written in its IR."""

import itertools
import re

from oracles import run

from flyviz.isa.scalar import OPERATIONS

EDGES = {
    32: (0, 1, 31, 33, 0x7FFF, 0x8000, 0x7FFF_FFFF, 0x8000_0000, 0x8_001C, 0xFFFF_8000, 0xFFFF_FFFF),
    64: (0, 1, 0x8_003C, 0xFFFF_FFFF, 1 << 32, 1 << 63, (1 << 64) - 1),
}
NOT_ZERO = "; %scc = icmp ne T %d, 0"
SIGNED_16, UNSIGNED_16 = (f"%h = trunc T %b to i16; %k = {kind} i16 %h to T; " for kind in ("sext", "zext"))
HALVES = {"l": 0, "h": 16}
CHOICES = {"min_u": "ult", "min_i": "slt", "max_u": "uge", "max_i": "sge"}
RELATIONS = {"eq": "eq", "lg": "ne", "gt": "{}gt", "ge": "{}ge", "lt": "{}lt", "le": "{}le"}


def with_overflow(name, second="%b"):
    pair = "{T, i1}"
    return (
        f"%p = call {pair} @llvm.{name}.with.overflow(T %a, T {second}); "
        f"%d = extractvalue {pair} %p, 0; %scc = extractvalue {pair} %p, 1"
    )


def with_carry_in(name):
    return (
        f"%x = zext T %a to i64; %y = zext T %b to i64; %z = zext i1 %c to i64; %s = {name} i64 %x, %y; "
        f"%t = {name} i64 %s, %z; %d = trunc i64 %t to T; %scc = icmp ugt i64 %t, 4294967295"
    )


def place(operand):
    """Of a bit: M is one less than the width."""
    return f"%n = and T {operand}, M; "


def bit_is(value):
    return f"{place('%b')}%s = lshr T %a, %n; %t = and T %s, 1; %scc = icmp eq T %t, {value}"


def field(widen, shift):
    """In 256 bits, where the widest field fits."""
    return (
        f"{place('%b')}%s = {shift} T %a, %n; %x = {widen} T %s to i256; %h = lshr T %b, 16; %w = and T %h, 127; "
        f"%y = zext T %w to i256; %u = sub i256 255, %y; %l = shl i256 %x, %u; %m = shl i256 %l, 1; "
        f"%r = {shift} i256 %m, %u; %f = {shift} i256 %r, 1; %d = trunc i256 %f to T{NOT_ZERO}"
    )


def high_product(widen):
    return (
        f"%x = {widen} T %a to i64; %y = {widen} T %b to i64; %p = mul i64 %x, %y; %h = lshr i64 %p, 32; "
        "%d = trunc i64 %h to T"
    )


def shifted_sum(count):
    return (
        f"%x = zext T %a to i64; %y = zext T %b to i64; %s = shl i64 %x, {count}; %t = add i64 %s, %y; "
        "%d = trunc i64 %t to T; %scc = icmp ugt i64 %t, 4294967295"
    )


def count_or_minus_1(name, value="%a"):
    return f"%n = call T @llvm.{name}(T {value}, i1 0); %z = icmp eq T {value}, 0; %d = select i1 %z, T -1, T %n"


def packed(low, high):
    return (
        f"%x = lshr T %a, {HALVES[low]}; %l = and T %x, 65535; %y = lshr T %b, {HALVES[high]}; %h = shl T %y, 16; "
        "%d = or T %l, %h"
    )


# By the ISA manuals: %d is the result and %scc the new SCC, from the operands %a and %b and the old SCC %c.
DEFINITIONS = {
    r"s_mov_b..": "%d = or T %a, 0",
    r"s_movk_i32|s_sext_i32_i16": "%h = trunc T %a to i16; %d = sext i16 %h to T",
    r"s_cselect_b..": "%d = select i1 %c, T %a, T %b",
    r"s_add(_co)?_u32": with_overflow("uadd"),
    r"s_sub(_co)?_u32": with_overflow("usub"),
    r"s_add(_co)?_i32": with_overflow("sadd"),
    r"s_sub(_co)?_i32": with_overflow("ssub"),
    r"s_addk(_co)?_i32": SIGNED_16 + with_overflow("sadd", "%k"),
    r"s_add(c|_co_ci)_u32": with_carry_in("add"),
    r"s_sub(b|_co_ci)_u32": with_carry_in("sub"),
    r"s_add(_nc)?_u64": "%d = add T %a, %b",
    r"s_sub(_nc)?_u64": "%d = sub T %a, %b",
    r"s_mul_(i32|u64)": "%d = mul T %a, %b",
    r"s_mulk_i32": f"{SIGNED_16}%d = mul T %a, %k",
    r"s_mul_hi_u32": high_product("zext"),
    r"s_mul_hi_i32": high_product("sext"),
    r"s_sext_i32_i8": "%h = trunc T %a to i8; %d = sext i8 %h to T",
    r"s_cmov_b..": "%d = select i1 %c, T %b, T %a",
    r"s_cmovk_i32": f"{SIGNED_16}%d = select i1 %c, T %k, T %a",
    r"s_bfe_u..": field("zext", "lshr"),
    r"s_bfe_i..": field("sext", "ashr"),
    r"s_bfm_b..": f"{place('%b')}%w = and T %a, M; %s = shl T 1, %w; %m = sub T %s, 1; %d = shl T %m, %n",
    r"s_brev_b..": "%d = call T @llvm.bitreverse(T %a)",
    r"s_bitset0_b..": f"{place('%b')}%s = shl T 1, %n; %m = xor T %s, -1; %d = and T %a, %m",
    r"s_bitset1_b..": f"{place('%b')}%s = shl T 1, %n; %d = or T %a, %s",
    r"s_bcnt1_i32_b..": f"%d = call T @llvm.ctpop(T %a){NOT_ZERO}",
    r"s_(ff1|ctz)_i32_b..": count_or_minus_1("cttz"),
    r"s_(flbit_i32_b|clz_i32_u)..": count_or_minus_1("ctlz"),
    r"s_(flbit|cls)_i32": f"%s = ashr T %a, M; %x = xor T %a, %s; {count_or_minus_1('ctlz', '%x')}",
    r"s_or(n2|_not1)_b..": f"%n = xor T %b, -1; %d = or T %a, %n{NOT_ZERO}",
    **{
        f"s_{inverse}_b..": f"%n = {name} T %a, %b; %d = xor T %n, -1{NOT_ZERO}"
        for inverse, name in (("nand", "and"), ("nor", "or"), ("xnor", "xor"))
    },
    **{
        f"s_{name}32": f"%scc = icmp {relation} T %a, %b; %d = select i1 %scc, T %a, T %b"
        for name, relation in CHOICES.items()
    },
    **{f"s_lshl{count}_add_u32": shifted_sum(count) for count in (1, 2, 3, 4)},
    **{f"s_pack_{low}{high}_b32_b16": packed(low, high) for low in HALVES for high in HALVES},
    r"s_abs_i32": f"%d = call T @llvm.abs(T %a, i1 0){NOT_ZERO}",
    r"s_not_b..": f"%d = xor T %a, -1{NOT_ZERO}",
    r"s_and(n2|_not1)_b..": f"%n = xor T %b, -1; %d = and T %a, %n{NOT_ZERO}",
    **{f"s_{name}_b..": f"%d = {name} T %a, %b{NOT_ZERO}" for name in ("and", "or", "xor")},
    **{
        f"s_{name}_.(32|64)": f"{place('%b')}%d = {shift} T %a, %n{NOT_ZERO}"
        for name, shift in (("lshl", "shl"), ("lshr", "lshr"), ("ashr", "ashr"))
    },
    **{f"s_bitcmp{value}_b..": bit_is(value) for value in (0, 1)},
}
for name, relation in RELATIONS.items():
    for kind, sign, widened in (("i", "s", SIGNED_16), ("u", "u", UNSIGNED_16)):
        DEFINITIONS[f"s_cmp_{name}_{kind}.."] = f"%scc = icmp {relation.format(sign)} T %a, %b"
        DEFINITIONS[f"s_cmpk_{name}_{kind}32"] = f"{widened}%scc = icmp {relation.format(sign)} T %a, %k"


def definition_of(mnemonic):
    (steps,) = (steps for pattern, steps in DEFINITIONS.items() if re.fullmatch(pattern, mnemonic))
    return steps


def width_of(mnemonic):
    return 64 if mnemonic.endswith("64") else 32


def cases_of(mnemonic):
    edges = EDGES[width_of(mnemonic)]
    ranges = {"%a": edges, "%b": edges, "%c": (0, 1)}
    given = [name for name in ranges if re.search(rf"{name}\b", definition_of(mnemonic))]
    return [dict(zip(given, values, strict=True)) for values in itertools.product(*map(ranges.get, given))]


def function(number, mnemonic, operands):
    """Gives the result and SCC to a call, where LLVM leaves them as numbers."""
    steps = definition_of(mnemonic)
    outputs = [output for output in ("T %d", "i1 %scc") if f"{output.split()[1]} =" in steps]
    steps = re.sub(
        r"%[abc]\b", lambda name: str(operands[name[0]]), f"{steps}; call void @outcome({', '.join(outputs)})"
    )
    steps = re.sub(r"\bM\b", str(width_of(mnemonic) - 1), steps)
    body = re.sub(r"\bT\b", f"i{width_of(mnemonic)}", steps).replace("; ", "\n")
    return f"define void @f{number}() {{\n{body}\nret void\n}}"


def test_every_operation_gives_what_llvm_folds_its_definition_to():
    cases = [(mnemonic, operands) for mnemonic in OPERATIONS for operands in cases_of(mnemonic)]
    functions = (function(number, *case) for number, case in enumerate(cases))
    done = run("opt-22", "-S", "-passes=instsimplify", text="\n".join(["declare void @outcome(...)", *functions]))
    assert not done.returncode, done.stderr
    folded = re.findall(r"call void @outcome\((?:i\d\d (-?\d+))?(?:, )?(?:i1 (true|false))?\)", done.stdout)
    for (mnemonic, operands), (result, scc) in zip(cases, folded, strict=True):
        operation, modulus = OPERATIONS[mnemonic], 1 << width_of(mnemonic)
        computed, computed_scc = operation.compute(*operands.values())
        assert operation.bits == width_of(mnemonic)
        assert computed_scc == {"true": 1, "false": 0, "": None}[scc], (mnemonic, operands)
        assert not result or computed % modulus == int(result) % modulus, (mnemonic, operands)
        if operation.absorbs in operands.values():
            assert int(result) == operation.absorbs, (mnemonic, operands)
