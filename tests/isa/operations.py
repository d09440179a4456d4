"""A function of LLVM IR for each of many operations, so that the compiler selects a wide range of opcodes.

In a row, `v:i32` is an argument in VGPRs and `s:i32` one in SGPRs, and `x:i32` is tried as both.
"""

import re

from oracles import SEVEN

CDNA, RDNA = SEVEN[:3], SEVEN[3:6]
CDNA3_ON, RDNA3_ON, GFX12, WAVE32 = SEVEN[1:3], SEVEN[4:6], SEVEN[5:], SEVEN[3:]
_TYPES = {
    "global": "ptr addrspace(1)",
    "lds": "ptr addrspace(3)",
    "constant": "ptr addrspace(4)",
    "private": "ptr addrspace(5)",
    "buffer": "ptr addrspace(8)",
    "flat": "ptr",
}
_ARGUMENT = re.compile(r"\b([vsx]):(\w+)")
_INTEGERS, _FLOATS = ("i16", "i32", "i64", "2xi16"), ("half", "float", "double", "2xhalf", "2xfloat")
_BUFFER = "s:buffer, v:i32, s:i32, i32 0"
_IMAGE, _SAMPLER = "s:8xi32, i32 0, i32 0", "s:8xi32, s:4xi32, i1 0, i32 0, i32 0"


def _type(name):
    vector = re.fullmatch(r"(\d+)x(\w+)", name)
    return f"<{vector[1]} x {vector[2]}>" if vector else _TYPES.get(name, name)


def _call(result, name, arguments=""):
    return result, f"call {_type(result)} @llvm.{name}({arguments})"


def _arithmetic():
    for kind in _INTEGERS:
        for name in ["add", "sub", "mul", "udiv", "srem", "and", "or", "xor", "shl", "lshr", "ashr"]:
            yield kind, f"{name} x:{kind}, ~x:{kind}"
        for name in ["smin", "smax", "umin", "umax", "uadd.sat", "ssub.sat"]:
            yield _call(kind, name, f"x:{kind}, x:{kind}")
        for name in ("ctpop", "bitreverse", "bswap"):
            yield _call(kind, name, f"x:{kind}")
        for name in ("ctlz", "cttz", "abs"):
            yield _call(kind, name, f"x:{kind}, i1 0")
        yield _call(kind, "fshr", f"x:{kind}, x:{kind}, x:{kind}")
    for kind in _FLOATS:
        for name in ("fadd", "fsub", "fmul", "fdiv"):
            yield kind, f"{name} x:{kind}, ~x:{kind}"
        for name in ("sqrt", "floor", "ceil", "trunc", "rint"):
            yield _call(kind, name, f"x:{kind}")
        for name in ("minnum", "maxnum", "maximum", "copysign"):
            yield _call(kind, name, f"x:{kind}, x:{kind}")
        yield _call(kind, "fma", f"x:{kind}, x:{kind}, x:{kind}")
    for kind in ("half", "float"):
        for name in ("exp2", "log2", "sin", "cos", "amdgcn.rsq", "amdgcn.fract", "amdgcn.frexp.mant"):
            yield _call(kind, name, f"v:{kind}")
        yield _call(kind, "fma", f"x:{kind}, {kind} 3.0, x:{kind}")
        yield _call(kind, "fma", f"x:{kind}, x:{kind}, {kind} 3.0")


def _comparisons_and_conversions():
    for kind in _INTEGERS[:3]:
        for relation in ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]:
            yield "i32", f"icmp {relation} x:{kind}, ~x:{kind}; select i1 %r0, x:i32, x:i32"
    for kind in _FLOATS[:3]:
        for relation in ["oeq", "one", "ogt", "oge", "olt", "ole", "ord", "uno", "ueq", "une", "ugt", "ult"]:
            yield "i32", f"fcmp {relation} x:{kind}, ~x:{kind}; select i1 %r0, x:i32, x:i32"
        for integer in _INTEGERS[:3]:
            yield from ((kind, f"{name} x:{integer} to {kind}") for name in ("sitofp", "uitofp"))
            yield from ((integer, f"{name} x:{kind} to {integer}") for name in ("fptosi", "fptoui"))
    for wide, narrow in (("double", "float"), ("float", "half"), ("float", "bfloat"), ("2xfloat", "2xhalf")):
        yield narrow, f"fptrunc x:{wide} to {_type(narrow)}"
        yield wide, f"fpext x:{narrow} to {_type(wide)}"
    yield "i64", "zext x:i32 to i64; zext x:i32 to i64; mul i64 %r0, %r1; add x:i64, %r2"
    yield "i64", "sext x:i32 to i64; sext x:i32 to i64; mul i64 %r0, %r1; add x:i64, %r2"
    yield "i128", "sub x:i128, ~x:i128"
    yield "i32", "lshr x:i32, 8; and i32 %r0, 255; add x:i32, %r1"
    yield "i32", "or x:i32, 4096; and i32 %r0, -129; add i32 %r1, 999; mul i32 %r2, 777"
    yield "i32", "extractelement v:16xi32, s:i32"
    yield "16xi32", "insertelement v:16xi32, v:i32, s:i32"


def _memory():
    for space in ("global", "lds", "private", "flat", "constant"):
        for kind in ("i8", "i16", "i32", "i64", "3xi32", "4xi32", "8xi32"):
            yield kind, f"load {_type(kind)}, x:{space}"
            if space != "constant":
                yield "void", f"store v:{kind}, x:{space}"
        for half in (0, 1):
            yield "2xi16", f"load i16, v:{space}; insertelement v:2xi16, i16 %r0, i32 {half}"
        yield "i32", f"load i8, v:{space}; sext i8 %r0 to i32"
    for space in ("global", "lds", "flat"):
        for kind in ("i32", "i64"):
            for name in ["xchg", "add", "sub", "and", "or", "xor", "max", "umin", "uinc_wrap"]:
                atomic = (
                    f'atomicrmw {name} v:{space}, v:{kind} syncscope("agent") monotonic, !amdgpu.no.remote.memory !0'
                )
                yield from ((kind, atomic), ("void", atomic))
            exchange = f"cmpxchg v:{space}, v:{kind}, v:{kind} seq_cst seq_cst"
            yield kind, f"{exchange}; extractvalue {{{kind}, i1}} %r0, 0"
        yield "float", f"atomicrmw fadd v:{space}, v:float monotonic"
    for kind in ("i8", "i16", "i32", "2xi32", "4xi32"):
        yield _call(kind, "amdgcn.raw.ptr.buffer.load", _BUFFER)
        yield _call("void", "amdgcn.struct.ptr.buffer.store", f"v:{kind}, s:buffer, v:i32, v:i32, s:i32, i32 0")
    for result in ("i32", "void"):
        yield result, _call("i32", "amdgcn.raw.ptr.buffer.atomic.add", f"v:i32, {_BUFFER}")[1]
        yield result, _call("i32", "amdgcn.raw.ptr.buffer.atomic.cmpswap", f"v:i32, v:i32, {_BUFFER}")[1]
    yield _call("i32", "amdgcn.raw.ptr.buffer.load", "v:buffer, v:i32, i32 0, i32 0")  # a waterfall loop
    yield _call("4xi32", "amdgcn.s.buffer.load", "s:4xi32, s:i32, i32 0")


# The targets that have each intrinsic: its result, its name and its arguments.
_INTRINSICS = {
    SEVEN: """
        i32 readfirstlane v:i32
        i32 readlane v:i32, s:i32
        i32 writelane s:i32, s:i32, v:i32
        i32 mbcnt.lo s:i32, v:i32
        i32 update.dpp v:i32, v:i32, i32 273, i32 15, i32 3, i1 0
        i32 ds.bpermute v:i32, v:i32
        i32 ds.permute v:i32, v:i32
        i32 ds.swizzle v:i32, i32 31
        i32 ds.append s:lds, i1 0
        i32 ubfe x:i32, x:i32, x:i32
        i32 perm v:i32, v:i32, v:i32
        i32 sad.u8 v:i32, v:i32, v:i32
        i32 mul.u24 v:i32, v:i32
        float fmed3 v:float, v:float, v:float
        float cubeid v:float, v:float, v:float
        2xhalf cvt.pkrtz v:float, v:float
        i64 s.getpc
        i32 s.getreg i32 63489
        i32 s.quadmask s:i32
        i64 s.wqm s:i64
        void s.setreg i32 2049, s:i32
        void s.sendmsg i32 1, s:i32
        void s.sleep i32 2
        void s.setprio i16 1
        void s.barrier
        void s.ttracedata s:i32""",
    CDNA: f"""
        4xfloat mfma.f32.16x16x16f16 v:4xhalf, v:4xhalf, v:4xfloat, i32 0, i32 0, i32 0
        16xfloat mfma.f32.32x32x2f32 v:float, v:float, v:16xfloat, i32 1, i32 2, i32 3
        4xdouble mfma.f64.16x16x4f64 v:double, v:double, v:4xdouble, i32 0, i32 0, i32 0
        void raw.ptr.buffer.load.lds s:buffer, s:lds, i32 4, v:i32, s:i32, i32 0, i32 0
        4xhalf raw.ptr.buffer.load.format {_BUFFER}
        i64 s.memtime
        void ds.gws.barrier v:i32, s:i32""",
    CDNA + RDNA: f"""
        float fdot2 v:2xhalf, v:2xhalf, v:float, i1 0
        i32 udot4 v:i32, v:i32, v:i32, i1 0
        4xfloat raw.ptr.tbuffer.load s:buffer, v:i32, s:i32, i32 22, i32 0
        half raw.ptr.buffer.load.format {_BUFFER}""",
    CDNA3_ON: """
        4xfloat smfmac.f32.16x16x32.f16 v:4xhalf, v:8xhalf, v:4xfloat, v:i32, i32 0, i32 0
        void global.load.lds x:global, s:lds, i32 4, i32 0, i32 0""",
    CDNA3_ON + GFX12: """
        i32 cvt.pk.fp8.f32 v:float, v:float, v:i32, i1 1
        i32 cvt.sr.fp8.f32 v:float, v:i32, v:i32, i32 2
        float cvt.f32.fp8 v:i32, i32 1""",
    ("gfx950",): """
        4xfloat mfma.scale.f32.16x16x128.f8f6f4 v:8xi32, v:8xi32, v:4xfloat, i32 0, i32 0, i32 0, v:i32, i32 0, v:i32
        2xi32 ds.read.tr8.b64 v:lds
        i32 cvt.scalef32.pk.fp4.f32 v:i32, v:float, v:float, v:float, i32 1
        2xi16 cvt.scalef32.pk.fp8.f32 v:2xi16, v:float, v:float, v:float, i1 1
        {i32,i32} permlane32.swap v:i32, v:i32, i1 0, i1 0""",
    ("gfx950", "gfx1250"): """
        {i32,i32} permlane16.swap v:i32, v:i32, i1 0, i1 0
        i32 bitop3 v:i32, v:i32, v:i32, i32 77
        i32 prng.b32 v:i32""",
    WAVE32: """
        i32 permlane16 v:i32, v:i32, s:i32, s:i32, i1 0, i1 0
        i32 permlanex16 v:i32, v:i32, s:i32, s:i32, i1 0, i1 0
        i32 mov.dpp8 v:i32, i32 1""",
    RDNA: f"""
        4xfloat image.load.2d i32 15, v:i32, v:i32, {_IMAGE}
        4xfloat image.sample.l.2d i32 15, v:float, v:float, v:float, {_SAMPLER}
        4xfloat image.gather4.lz.2d i32 1, v:float, v:float, {_SAMPLER}
        {{4xfloat,i32}} image.load.2d i32 15, v:i32, v:i32, s:8xi32, i32 1, i32 0
        {{4xfloat,i32}} struct.ptr.buffer.load.format s:buffer, v:i32, v:i32, s:i32, i32 0
        void image.store.2d v:4xfloat, i32 15, v:i32, v:i32, {_IMAGE}
        i32 image.atomic.add.1d v:i32, v:i32, {_IMAGE}
        4xi32 image.bvh.intersect.ray v:i32, v:float, v:3xfloat, v:3xfloat, v:3xfloat, s:4xi32
        void exp i32 0, i32 15, v:float, v:float, v:float, v:float, i1 1, i1 0""",
    RDNA3_ON: """
        {i32,i32} ds.bvh.stack.rtn v:i32, v:i32, v:4xi32, i32 0
        i32 permlane64 v:i32""",
    (*RDNA3_ON, "gfx1250"): "i32 s.sendmsg.rtn i32 128",
    ("gfx1100",): "8xfloat wmma.f32.16x16x16.f16 v:16xhalf, v:16xhalf, v:8xfloat",
    ("gfx1201",): """
        8xfloat wmma.f32.16x16x16.f16 v:8xhalf, v:8xhalf, v:8xfloat
        8xfloat swmmac.f32.16x16x32.f16 v:8xhalf, v:16xhalf, v:8xfloat, v:i16
        {10xi32,3xfloat,3xfloat} image.bvh8.intersect.ray v:i64, v:float, i8 0, v:3xfloat, v:3xfloat, v:i32, s:4xi32
        2xi32 global.load.tr.b64 x:global""",
    GFX12: """
        i1 s.barrier.signal.isfirst i32 -1
        i32 s.get.barrier.state s:i32
        void s.prefetch.data s:constant, s:i32
        void s.sleep.var s:i32
        i32 permlane16.var v:i32, v:i32, v:i32, i1 0, i1 0""",
    ("gfx1250",): """
        8xfloat wmma.f32.16x16x32.f16 i1 0, v:16xhalf, i1 0, v:16xhalf, i16 0, v:8xfloat, i1 0, i1 0
        8xfloat wmma.f32.16x16x128.f8f6f4 i32 0, v:16xi32, i32 0, v:16xi32, i16 0, v:8xfloat
        void global.load.async.to.lds.b128 x:global, v:lds, i32 0, i32 0
        void global.store.async.from.lds.b32 x:global, v:lds, i32 0, i32 0
        void tensor.load.to.lds s:4xi32, s:8xi32, s:4xi32, s:4xi32, i32 0
        void tensor.store.from.lds.d2 s:4xi32, s:8xi32, i32 0
        i32 cluster.load.b32 v:global, i32 0, s:i32
        void cluster.load.async.to.lds.b32 v:global, v:lds, i32 0, i32 0, s:i32
        8xhalf ds.load.tr16.b128 v:lds
        void global.prefetch x:global, i32 0
        float tanh x:float""",
}


def _intrinsics(arch):
    for targets, rows in _INTRINSICS.items():
        if arch in targets:
            for row in rows.strip().split("\n"):
                result, name, *arguments = row.split(None, 2)
                result = re.sub(r"\d+x\w+", lambda vector: _type(vector[0]), result)
                yield _call(result, f"amdgcn.{name}", *arguments)


def _function(name, result, steps, bank):
    """Steps are parted by semicolons, and give %r0, %r1 and so on. After `~` an argument has no type before it."""
    parameters = []

    def argument(found):
        is_scalar = found[1].replace("x", bank) == "s"
        parameters.append(f"{_type(found[2])}{' inreg' if is_scalar else ''} %a{len(parameters)}")
        return f"{_type(found[2])} %a{len(parameters) - 1}"

    steps = re.sub(r"~[^%]*", "", _ARGUMENT.sub(argument, steps)).split("; ")
    body = [step if step.startswith(("store", "call void")) else f"%r{n} = {step}" for n, step in enumerate(steps)]
    returned = "void" if result == "void" else f"{_type(result)} %r{len(steps) - 1}"
    return "\n".join([f"define {_type(result)} @{name}({', '.join(parameters)}) {{", *body, f"ret {returned}", "}"])


def functions(arch):
    rows = [*_arithmetic(), *_comparisons_and_conversions(), *_memory(), *_intrinsics(arch)]
    variants = [(result, steps, bank) for result, steps in rows for bank in ("vs" if "x:" in steps else "v")]
    return [_function(f"f{number}", *variant) for number, variant in enumerate(variants)]


def module(arch):
    return "\n".join([*functions(arch), "!0 = !{}"])
