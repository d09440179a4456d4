"""Kernels in LLVM's IR that store integer expressions to LDS, with what Python's own arithmetic makes of each."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pseudocode import signed

JUDGED_BY_LLVM = {
    *("v_add_nc_u64", "v_sub_nc_u64", "v_mul_u64", "v_mad_u32", "v_mad_nc_u64_u32", "v_mad_nc_i64_i32"),
    *("v_min_u64", "v_max_u64", "v_min_i64", "v_max_i64"),
    *("v_add_min_u32", "v_add_max_u32", "v_add_min_i32", "v_add_max_i32"),
    *("v_accvgpr_write_b32", "v_accvgpr_read_b32", "v_accvgpr_mov_b32", "v_dual_bitop2_b32"),
    *("v_mac_f32", "v_mad_f32", "v_madak_f32", "v_madmk_f32"),
    *("v_add_u32 clamp", "v_sub_u32 clamp", "v_add_nc_u32 clamp", "v_sub_nc_u32 clamp"),
    *("v_add_i32 clamp", "v_add_nc_i32 clamp"),
}
"""No manual at hand has their pseudocode, so the compiled kernels must run each."""


class Number(int):
    """An operand: unsigned, with its signed reading in `s`."""

    def __new__(cls, value, bits):
        number = super().__new__(cls, value % (1 << bits))
        number.bits, number.s = bits, signed(value, bits)
        return number


class Expression(NamedTuple):
    """Its steps make %r from %a, %b and %c, all of the type T, which has W bits."""

    steps: str
    value: Callable[[Number, Number, Number], int]
    widths: tuple[int, ...] = (8, 16, 32, 64)


def quotient(dividend, divisor):
    magnitude = abs(dividend) // abs(divisor)
    return magnitude if (dividend < 0) == (divisor < 0) else -magnitude


def low_signed(value, bits):
    return f"%{value}0 = trunc T %{value} to i{bits}; %{value}1 = sext i{bits} %{value}0 to T; "


def low_unsigned(value, bits):
    return f"%{value}1 = and T %{value}, {(1 << bits) - 1}; "


def call(name, *operands):
    return f"call T @llvm.{name}({', '.join(f'T {operand}' for operand in operands)})"


def saturated(value, low, high):
    return min(max(value, low), high)


def signed_sum(a, b):
    return saturated(a.s + b.s, -(1 << 31), (1 << 31) - 1)


def as_floats(steps):
    """Small enough to be exact."""
    converted = "".join(f"{low_unsigned(name, 10)}%f{name} = uitofp T %{name}1 to float; " for name in "abc")
    return f"{converted}{steps}; %r = fptoui float %f to T"


COUNT = "%w = sub T W, 1; %n = and T %b, %w; "
DIVISOR = "%e = and T %b, -3; %d = or T %e, 1; "  # neither 0 nor -1
SIGNED_24, UNSIGNED_24 = (low("a", 24) + low("b", 24) for low in (low_signed, low_unsigned))
SIGNED_32, UNSIGNED_32 = (low("a", 32) + low("b", 32) for low in (low_signed, low_unsigned))
MAD = "%p = mul T %a1, %b1; %r = add T %p, %c"
WORD, WIDE, WORD_AND_WIDE = (32,), (64,), (32, 64)

EXPRESSIONS = [
    Expression("%r = add T %a, %b", lambda a, b, c: a + b),
    Expression("%r = sub T %a, %b", lambda a, b, c: a - b),
    Expression("%r = mul T %a, %b", lambda a, b, c: a * b),
    Expression("%p = mul T %b, %c; %r = add T %p, %a", lambda a, b, c: b * c + a),
    Expression("%p = xor T %a, %b; %q = and T %p, %c; %r = or T %q, %b", lambda a, b, c: (a ^ b) & c | b),
    Expression("%p = xor T %c, -1; %r = and T %a, %p", lambda a, b, c: a & ~c),
    Expression(COUNT + "%r = shl T %a, %n", lambda a, b, c: a << b % b.bits),
    Expression(COUNT + "%r = lshr T %a, %n", lambda a, b, c: a >> b % b.bits),
    Expression(COUNT + "%r = ashr T %a, %n", lambda a, b, c: a.s >> b % b.bits),
    Expression("%p = shl T %a, 3; %r = add T %p, %b", lambda a, b, c: 8 * a + b),
    Expression(DIVISOR + "%r = udiv T %a, %d", lambda a, b, c: a // (b & ~2 | 1)),
    Expression(DIVISOR + "%r = urem T %c, %d", lambda a, b, c: c % (b & ~2 | 1)),
    Expression(DIVISOR + "%r = sdiv T %a, %d", lambda a, b, c: quotient(a.s, b.s & ~2 | 1)),
    Expression(DIVISOR + "%r = srem T %c, %d", lambda a, b, c: c.s - quotient(c.s, b.s & ~2 | 1) * (b.s & ~2 | 1)),
    Expression("%r = udiv T %a, 7", lambda a, b, c: a // 7),
    Expression("%r = sdiv T %a, 48", lambda a, b, c: quotient(a.s, 48)),
    Expression(f"%r = {call('umin', '%a', '%b')}", lambda a, b, c: min(a, b)),
    Expression(f"%r = {call('umax', '%a', '%b')}", lambda a, b, c: max(a, b)),
    Expression(f"%r = {call('smin', '%a', '%b')}", lambda a, b, c: min(a.s, b.s)),
    Expression(f"%r = {call('smax', '%a', '%b')}", lambda a, b, c: max(a.s, b.s)),
    Expression("%r = call T @llvm.abs(T %a, i1 0)", lambda a, b, c: abs(a.s)),
    Expression("%p = icmp slt T %a, %b; %r = select i1 %p, T %c, T %a", lambda a, b, c: c if a.s < b.s else a),
    Expression("%p = icmp uge T %a, %c; %q = zext i1 %p to T; %r = add T %b, %q", lambda a, b, c: b + (a >= c)),
    Expression(f"%r = {call('fshl', '%a', '%c', '%b')}", lambda a, b, c: (a << a.bits | c) << b % b.bits >> a.bits),
    Expression(f"%r = {call('fshr', '%a', '%c', '%b')}", lambda a, b, c: (a << a.bits | c) >> b % b.bits),
    Expression(f"%r = {call('ctpop', '%a')}", lambda a, b, c: a.bit_count()),
    Expression("%r = call T @llvm.ctlz(T %a, i1 0)", lambda a, b, c: a.bits - a.bit_length()),
    Expression("%r = call T @llvm.cttz(T %a, i1 0)", lambda a, b, c: (a & -a).bit_length() - 1 if a else a.bits),
    Expression(f"%r = {call('bitreverse', '%a')}", lambda a, b, c: int(f"{a:0{a.bits}b}"[::-1], 2)),
    Expression(
        f"%r = {call('bswap', '%a')}", lambda a, b, c: int.from_bytes(a.to_bytes(a.bits // 8), "little"), (16, 32, 64)
    ),
    # 24-bit and widening products
    # With 64 bits, LLVM 22 drops the masks of this sum.
    Expression(UNSIGNED_24 + MAD, lambda a, b, c: a % 2**24 * (b % 2**24) + c, WORD),
    Expression(UNSIGNED_24 + "%r = mul T %a1, %b1", lambda a, b, c: a % 2**24 * (b % 2**24), WIDE),
    Expression(SIGNED_24 + MAD, lambda a, b, c: signed(a, 24) * signed(b, 24) + c, WORD_AND_WIDE),
    Expression(UNSIGNED_32 + MAD, lambda a, b, c: a % 2**32 * (b % 2**32) + c, WIDE),
    Expression(SIGNED_32 + MAD, lambda a, b, c: signed(a, 32) * signed(b, 32) + c, WIDE),
    # Selects of bytes and halves
    Expression(
        "%p = lshr T %a, 16; %q = ashr T %b, 24; %r = add T %p, %q", lambda a, b, c: (a >> 16) + (b.s >> 24), WORD
    ),
    Expression("%p = lshr T %c, 8; %q = and T %p, 255; %r = xor T %q, %a", lambda a, b, c: c >> 8 & 255 ^ a, WORD),
    Expression(
        "%p = lshr T %a, 16; %q = lshr T %c, 16; %x = trunc T %p to i16; %y = trunc T %q to i16; %z = sub i16 %x, %y; "
        "%l = trunc T %b to i16; %u = insertelement <2 x i16> poison, i16 %l, i32 0; "
        "%v = insertelement <2 x i16> %u, i16 %z, i32 1; %r = bitcast <2 x i16> %v to T",
        lambda a, b, c: (a >> 16) - (c >> 16) << 16 | b & 0xFFFF,
        WORD,
    ),
    Expression(
        "%x = bitcast T %a to <4 x i8>; %y = bitcast T %b to <4 x i8>; "
        "%z = shufflevector <4 x i8> %x, <4 x i8> %y, <4 x i32> <i32 5, i32 0, i32 7, i32 2>; "
        "%r = bitcast <4 x i8> %z to T",
        lambda a, b, c: b >> 8 & 255 | (a & 255) << 8 | b >> 24 << 16 | (a >> 16 & 255) << 24,
        WORD,
    ),
    # Saturation
    Expression(f"%r = {call('uadd.sat', '%a', '%c')}", lambda a, b, c: min(a + c, 2**32 - 1), WORD),
    Expression(f"%r = {call('usub.sat', '%a', '%c')}", lambda a, b, c: max(a - c, 0), WORD),
    *(
        Expression(f"%p = {call(f'{sign}add.sat', *pair)}; %r = {call(sign + name, '%p', third)}", value, WORD)
        for sign, name, pair, third, value in [
            ("u", "min", ("%a", "%b"), "%c", lambda a, b, c: min(a + b, c)),
            ("u", "max", ("%b", "%c"), "%a", lambda a, b, c: max(min(b + c, 2**32 - 1), a)),
            ("s", "min", ("%a", "%b"), "%c", lambda a, b, c: min(signed_sum(a, b), c.s)),
            ("s", "max", ("%b", "%c"), "%a", lambda a, b, c: max(signed_sum(b, c), a.s)),
        ]
    ),
    # Literals in 64-bit operands
    *(
        Expression(steps.format(number), value, WIDE)
        for number in (-17, -4096, 0x7FFF_FFFF, 0x8000_0001, 0xFFFF_FFFF, 0x1_0000_0007)
        for steps, value in [
            ("%r = add T %a, {}", lambda a, b, c, number=number: a + number),
            ("%p = icmp slt T %a, {}; %r = zext i1 %p to T", lambda a, b, c, number=number: a.s < number),
            ("%p = icmp ult T %a, {}; %r = zext i1 %p to T", lambda a, b, c, number=number: a < number % 2**64),
            (COUNT + "%r = ashr T {}, %n", lambda a, b, c, number=number: number >> b % 64),
            (COUNT + "%r = lshr T {}, %n", lambda a, b, c, number=number: number % 2**64 >> b % 64),
        ]
    ),
    # Floats, with their source modifiers
    Expression(
        as_floats(
            "%m = fneg float %fa; %g = call float @llvm.fmuladd(float %m, float %fb, float %fc); "
            "%h = call float @llvm.fabs(float %g); %f = fmul float %h, 2.0"
        ),
        lambda a, b, c: 2 * abs(c % 1024 - a % 1024 * (b % 1024)),
        WORD,
    ),
    Expression(
        as_floats("%f = call float @llvm.fmuladd(float %fa, float %fc, float 100.0)"),
        lambda a, b, c: a % 1024 * (c % 1024) + 100,
        WORD,
    ),
]

BRANCHES = Expression(
    "%p = icmp ult T %a, %b; br i1 %p, label %then, label %else; "
    "then:; %d = or T %c, 1; %x = udiv T %b, %d; br label %head; "
    'else:; %y = call T asm sideeffect "", "=v,0"(T %a); %z = mul T %y, 5; br label %head; '
    "head:; %s = phi T [%x, %then], [%z, %else]; %n = and T %c, 7; br label %loop; "
    "loop:; %i = phi T [0, %head], [%j, %loop]; %t = phi T [%s, %head], [%r, %loop]; "
    "%u = mul T %t, 3; %r = xor T %u, %b; %j = add T %i, 1; %q = icmp ult T %i, %n; br i1 %q, label %loop, label %end; "
    "end:",
    lambda a, b, c: repeated(lambda total: 3 * total ^ b, b // (c | 1) if a < b else 5 * a, 1 + c % 8),
    WORD_AND_WIDE,
)
IN_ACCUMULATORS = Expression(
    '%x = call T asm "", "={a1},0"(T %a); %y = call T asm "", "={a2},0"(T %x); %r = add T %y, %b',
    lambda a, b, c: a + b,
    WORD,
)
UNFUSED = [
    Expression(
        as_floats("%f = call float @llvm.amdgcn.fmad.ftz(float %fa, float %fb, float %fc)"),
        lambda a, b, c: a % 1024 * (b % 1024) + c % 1024,
        WORD,
    ),
    Expression(
        as_floats("%f = call float @llvm.amdgcn.fmad.ftz(float %fa, float %fb, float 100.0)"),
        lambda a, b, c: a % 1024 * (b % 1024) + 100,
        WORD,
    ),
]


def repeated(function, value, times):
    for _ in range(times):
        value = function(value)
    return value


def operands_of(seeds, index, bits):
    """Shifts make numbers of every length, 0 and -1 among them."""
    mixed = [signed(seed * (2 * index + 1), 64) >> 64 - bits for seed in seeds]
    return [Number(value >> (index >> place) * (index & 1) % bits, bits) for place, value in enumerate(mixed)]


def _operand_steps(name, place, bits):
    steps = (
        f"%m = mul i64 %seed{place}, %odd; %h = ashr i64 %m, {64 - bits}; %i = lshr i64 %index, {place}; "
        f"%j = mul i64 %i, %parity; %k = and i64 %j, {bits - 1}; %s = ashr i64 %h, %k"
    )
    cast = "bitcast" if bits == 64 else "trunc"
    return re.sub(r"%([mhijks])\b", rf"%{name}.\1", f"{steps}; %{name} = {cast} i64 %s to T")


def stores(value, bits):
    """One for each word."""
    cast = "bitcast" if bits == 64 else "zext"
    steps = [f"{value}.wide = {cast} i{bits} {value} to i64"]
    for shift in range(0, bits, 32):
        steps += [
            f"{value}.from{shift} = lshr i64 {value}.wide, {shift}",
            f"{value}.word{shift} = trunc i64 {value}.from{shift} to i32",
            f"store volatile i32 {value}.word{shift}, ptr addrspace(3) %slot",
        ]
    return "; ".join(steps)


def kernel(name, parameters, steps):
    """Its steps may use %thread, and %slot, that thread's word of LDS."""
    opening = (
        "%thread = call i32 @llvm.amdgcn.workitem.id.x(); %slot = getelementptr i32, ptr addrspace(3) @lds, i32 %thread"
    )
    body = f"{opening}; {steps}; ret void".replace("; ", "\n")
    return f'define amdgpu_kernel void @{name}({parameters}) "denormal-fp-math-f32"="preserve-sign" {{\n{body}\n}}'


def expression_kernel(name, expressions, bits, is_uniform):
    """The index is the thread's, or else an argument."""
    steps = [
        "%index = add i64 %given, 0" if is_uniform else "%index = zext i32 %thread to i64",
        "%twice = shl i64 %index, 1; %odd = or i64 %twice, 1; %parity = and i64 %index, 1",
        *(_operand_steps(operand, place, bits) for place, operand in enumerate("abc")),
    ]
    for number, expression in enumerate(expressions):
        steps += [re.sub(r"%(?![abc]\b)(\w+)", rf"%e{number}.\1", expression.steps), stores(f"%e{number}.r", bits)]
        steps[-2] = re.sub(r"(\w+):", rf"e{number}.\1:", steps[-2])
    text = re.sub(r"\bW\b", str(bits), re.sub(r"\bT\b", f"i{bits}", "; ".join(steps)))
    return kernel(name, "i64 %seed0, i64 %seed1, i64 %seed2, i64 %given", text)


def module(kernels):
    return "\n".join(["@lds = addrspace(3) global [1024 x i32] poison", *kernels])
