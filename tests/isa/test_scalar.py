"""What scalar instructions compute, against LLVM's folding of the same operation written in its IR."""

import itertools
import re

from oracles import run

from flyviz.isa.scalar import OPERATIONS

EDGES = {
    32: (0, 1, 31, 33, 0x7FFF, 0x8000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_8000, 0xFFFF_FFFF),
    64: (0, 1, 0xFFFF_FFFF, 1 << 32, 1 << 63, (1 << 64) - 1),
}
NOT_ZERO = "; %scc = icmp ne T %d, 0"
SIGNED_16, UNSIGNED_16 = (f"%h = trunc T %b to i16; %k = {kind} i16 %h to T; " for kind in ("sext", "zext"))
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


def shift(name):
    return f"%n = and T %b, 31; %d = {name} T %a, %n{NOT_ZERO}"


def bit_is(value):
    return f"%n = and T %b, 31; %s = lshr T %a, %n; %t = and T %s, 1; %scc = icmp eq T %t, {value}"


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
    r"s_mul_i32": "%d = mul T %a, %b",
    r"s_abs_i32": f"%d = call T @llvm.abs(T %a, i1 0){NOT_ZERO}",
    r"s_not_b..": f"%d = xor T %a, -1{NOT_ZERO}",
    r"s_and(n2|_not1)_b..": f"%n = xor T %b, -1; %d = and T %a, %n{NOT_ZERO}",
    **{f"s_{name}_b..": f"%d = {name} T %a, %b{NOT_ZERO}" for name in ("and", "or", "xor")},
    **{f"s_{name}_.32": shift(name.replace("lshl", "shl")) for name in ("lshl", "lshr", "ashr")},
    **{f"s_bitcmp{value}_b32": bit_is(value) for value in (0, 1)},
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
