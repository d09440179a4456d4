"""Every rule against LLVM 22's own passes: the same count, one fewer is caught, and LLVM's code is clean."""

import random
import re
from functools import cache
from itertools import product

import pytest
from hazard_oracle import Machine, compiled, violations
from oracles import llvm_mc

import flyviz as fv
from flyviz.analysis.hazards.catalogue import COUNTERS, RULES, counters_on, rules_on
from flyviz.isa.opcodes import opcodes_of

X, FP = " +exec", " +mode +exec"
MOV, MOV4, FAR_MOV = (f"{register} = V_MOV_B32_e32 0{X}" for register in ("v0", "v4", "v90"))
ADD = f"v40 = V_ADD_F32_e32 v0, v41{FP}"
RCP = f"v0 = V_RCP_F32_e32 v4{FP}"
READ_LANE = f"s4 = V_READFIRSTLANE_B32 v0{X}"
READ_SGPR = f"v40 = V_MOV_B32_e32 s4{X}"
DS_READ = f"v0 = DS_READ_B32_gfx9 v41, 0, 0{X}"
DS_WRITE = f"DS_WRITE_B32_gfx9 v41, v0, 0, 0{X}"
CMPX = f"V_CMPX_EQ_U32_e32 v42, v43 +=vcc +=exec{X}"

GFX9 = [
    *(MOV, ADD, RCP, READ_LANE, READ_SGPR, DS_WRITE, CMPX),
    f"V_CMP_EQ_U32_e32 v42, v43 +=vcc{X}",
    f"v40 = V_CNDMASK_B32_e32 v42, v43 +vcc{X}",
    f"v40 = V_DIV_FMAS_F32_e64 0, v42, 0, v43, 0, v44, 0, 0 +vcc{FP}",
    "s5 = V_READLANE_B32 v42, s4",
    "v0 = V_WRITELANE_B32 s4, 1, v0",
    f"v45 = V_MOV_B32_dpp v45, v0, 273, 15, 15, 0{X}",
    f"v0 = V_MOV_B32_sdwa 0, v42, 0, 5, 0, 6{X}",
    f"v0 = V_MOV_B32_sdwa 0, v42, 0, 6, 0, 5{X}",
    f"v0 = V_PK_ADD_F16 8, v42, 8, v43, 0, 0, 0, 0, 0{FP}",
    f"v0 = V_PK_ADD_F16 0, v42, 8, v43, 0, 0, 0, 0, 0{FP}",
    f"v0 = V_ADD_I16_e64 8, v42, 0, v43, 0, 0{X}",
    f"v0 = V_ADD_I16_e64 4, v42, 0, v43, 0, 0{X}",
    f"BUFFER_STORE_DWORDX4_OFFEN_exact v[0:3], v41, s[4:7], 0, 0, 0, 0{X}",
    f"GLOBAL_STORE_DWORDX3 v[42:43], v[0:2], 0, 0{X}",
    f"GLOBAL_STORE_DWORDX2 v[42:43], v[0:1], 0, 0{X}",
    f"BUFFER_LOAD_DWORD_LDS_OFFEN v41, s[8:11], 0, 0, 0, 0{X} +m0",
    f"GLOBAL_LOAD_LDS_DWORD v[42:43], 0, 0{X} +m0",
    "$m0 = S_MOV_B32 0",
    f"S_SENDMSG 1{X} +m0",
    "s20 = S_MOVRELS_B32 s21 +m0",
    "S_MOVRELD_B64 s[20:21], s[22:23] +m0",
    "S_SETREG_B32 s9, 3 +=mode +mode",
    "S_SETREG_B32 s9, 1 +=mode +mode",
    "s9 = S_GETREG_B32 3 +mode",
    "S_RFE_B64 s[10:11]",
]


def mfma(name, size, result=0, a=50, c=None, width=2, bank="v"):
    def run_of(bank, first, count):
        return f"{bank}[{first}:{first + count - 1}]"

    form = "_vgprcd_e64" if bank == "v" else "_e64"
    inputs = f"{run_of('v', a, width)}, {run_of('v', 54, width)}, {run_of(bank, result if c is None else c, size)}"
    return f"{run_of(bank, result, size)} = V_MFMA_{name}{form} {inputs}, 0, 0, 0{FP}"


SHAPES = [("F32_4X4X4F16", 4, 2), ("F32_16X16X16F16", 4, 2), ("F32_32X32X8F16", 16, 2), ("F32_32X32X4F16", 32, 2)]
SHAPES += [("F32_4X4X1F32", 4, 1), ("F32_16X16X4F32", 4, 1), ("F32_32X32X2F32", 16, 1)]
DGEMMS = [("F64_4X4X4F64", 2, 2), ("F64_16X16X4F64", 8, 2)]
CDNA = [
    *(MOV, ADD, DS_READ, DS_WRITE, CMPX),
    *(mfma(name, size, width=width) for name, size, width in SHAPES + DGEMMS),
    *(mfma(name, size, result=64, c=0, width=width) for name, size, width in SHAPES[:4]),
    mfma("F32_16X16X16F16", 4, result=64, a=0),
    f"v[60:61] = V_FMA_F64_e64 0, v[42:43], 0, v[42:43], 0, v[42:43], 0, 0{FP}",
    f"v0 = V_DOT4C_I32_I8_e32 v42, v43, v0{X}",
    f"v46 = V_DOT4C_I32_I8_e32 v0, v43, v46{X}",
]
GFX94 = [f"v[0:3] = V_SMFMAC_F32_16X16X32_F16_e64 v[50:51], v[52:55], v56, 0, 0, v[0:3]{FP}"]
GFX950 = [f"v0, v1 = V_PERMLANE32_SWAP_B32_e32 v0, v1{X}"]
GFX908 = [
    *(MOV, CMPX, DS_WRITE),
    *(mfma(name, size, width=width, bank="a") for name, size, width in SHAPES[:3]),
    *(mfma(name, size, result=64, c=0, width=width, bank="a") for name, size, width in SHAPES[1:3]),
    f"a[64:67] = V_MFMA_F32_4X4X1F32_e64 a0, v0, a[64:67], 0, 0, 0{FP}",
    f"v0 = V_ACCVGPR_READ_B32_e64 a0{X}",
    f"a0 = V_ACCVGPR_WRITE_B32_e64 v0{X}",
]

RDNA_CMPX = f"V_CMPX_EQ_U32_nosdst_e32 v42, v43 +=exec{X}"
PERMLANE = f"v46 = V_PERMLANE16_B32_e64 0, v47, 0, s8, 0, s9, v46, 0{X}"
RDNA = [MOV, MOV4, ADD, RDNA_CMPX, PERMLANE]
GFX11_WMMA = "v[{}] = V_WMMA_F32_16X16X16_F16_twoaddr_w32 8, v[{}], 8, v[24:31], 8, v[{}], 0, 0" + X
GFX12_WMMA = "v[{}] = V_WMMA_F32_16X16X16_F16_w32_twoaddr 8, v[{}], 8, v[24:27], 8, v[{}], 0, 0" + X
WMMA = "v[0:7] = V_WMMA_F32_16X16X32_F16_w32_twoaddr 8, v[16:23], 8, v[24:31], 8, v[0:7], 0, 0, 0, 0" + X
GFX1250 = [
    *(RCP, WMMA, f"v16 = V_MOV_B32_e32 0{X}"),
    f"v[32:39] = V_WMMA_F32_16X16X32_F16_w32_twoaddr 8, v[0:7], 8, v[24:31], 8, v[32:39], 0, 0, 0, 0{X}",
    f"v[0:7] = V_WMMA_I32_16X16X64_IU8_w32_twoaddr 8, v[16:23], 8, v[24:31], v[0:7], 0, 0, 0, 0{X}",
    f"v[0:7] = V_WMMA_F32_16X16X64_FP8_FP8_w32_twoaddr v[16:23], v[24:31], 8, v[0:7], 0, 0, 0, 0{X}",
    f"v[0:7] = V_SWMMAC_F32_16X16X64_F16_w32_twoaddr 8, v[16:23], 8, v[48:63], v[0:7], v64, 0, 0, 0, 0, 0{X}",
    f"v[0:7] = V_WMMA_F32_16X16X4_F32_w32_twoaddr 8, v[16:17], 8, v[24:25], 8, v[0:7], 0, 0, 0, 0{X}",
    f"v[32:39] = V_WMMA_F32_16X16X4_F32_w32_twoaddr 8, v[0:1], 8, v[24:25], 8, v[32:39], 0, 0, 0, 0{X}",
    *(
        f"v[0:7] = V_WMMA_F32_16X16X128_F8F6F4_{a}_{a}_w32_twoaddr v[16:{15 + size}], v[48:{47 + size}], 8, v[0:7], "
        f"{code}, {code}, 0, 0{X}"
        for a, size, code in (("f8", 16, 0), ("f6", 12, 2), ("f4", 8, 4))
    ),
]
# Every ordered pair within each pool is compiled.
POOLS = {
    "gfx900": [GFX9],
    "gfx908": [GFX908],
    "gfx90a": [GFX9, CDNA],
    "gfx942": [GFX9, CDNA + GFX94],
    "gfx950": [GFX9 + GFX950, CDNA + GFX94],
    "gfx1010": [RDNA],
    "gfx1100": [[*RDNA, GFX11_WMMA.format("0:7", "16:23", "0:7"), GFX11_WMMA.format("32:39", "0:7", "32:39")]],
    "gfx1201": [[*RDNA, GFX12_WMMA.format("0:7", "16:19", "0:7"), GFX12_WMMA.format("32:39", "0:3", "32:39")]],
    "gfx1250": [RDNA + GFX1250],
}
TRIPLES = {"gfx90a": [[MOV, mfma("F64_4X4X4F64", 2, result=64), DS_WRITE]]}
# The rules that LLVM 22 does not have. test_hazard_findings.py has a case of each.
NOT_IN_LLVM_22 = {
    *("vcc-or-exec-then-zero-flag", "setvskip-then-getreg", "vskip-then-vector", "sgpr-offset-store-then-valu"),
    *("sgemm-then-overlapping-xdl-c", "wmma-then-c-write", "valu-read-then-load", "valu-then-copy", "copy-then-write"),
    *(f"fast-wmma-then-{use}" for use in ("read", "write", "input-write", "wmma-input")),
    *("write-back-then-release", "access-then-write"),
}


def padding_in(lines):
    return sum(int(line.split()[1]) + 1 if line.startswith("s_nop") else 1 for line in lines)


def is_of_llvm_22(violation):
    return violation.rule.name not in NOT_IN_LLVM_22


@cache
def padded(arch):
    """Each kernel as its instructions before LLVM's padding, that padding, and its last instruction."""
    kernels = [list(pair) for pool in POOLS[arch] for pair in product(pool, repeat=2)] + TRIPLES.get(arch, [])
    cases = []
    for kernel, lines in zip(kernels, compiled(Machine(arch), kernels), strict=True):
        before = len(kernel) - 1
        if not any("depctr" in line or "s_wait_alu" in line for line in lines):
            cases.append((lines[:before], lines[before:-1], lines[-1]))
    return cases


def agrees(arch, before, padding, last, found):
    """Where flyviz follows a newer LLVM too, LLVM 22's count is in a warning or is the larger."""
    ours = max((each.needed - each.distance for each in found if is_of_llvm_22(each)), default=0)
    if arch == "gfx1250" and "rcp" in last and "mma" in before[0]:
        return not padding and all(each.is_disputed for each in found)
    if any(each.rule.name.startswith("fast-wmma") for each in found):
        return 0 < found[0].needed < padding_in(padding)
    # A load's result is guarded by its counter.
    return ours == padding_in(padding) or (before[0].startswith("ds_read") and not ours)


@pytest.mark.parametrize("arch", POOLS)
def test_as_many_wait_states_are_missing_as_llvm_inserts(arch):
    cases = padded(arch)
    results = violations(Machine(arch), [[*before, last] for before, _, last in cases])
    pairs = zip(cases, results, strict=True)
    assert [
        (*case, [each.rule.name for each in found]) for case, found in pairs if not agrees(arch, *case, found)
    ] == []


@cache
def one_short(arch):
    cases, kernels = [], []
    for before, padding, last in padded(arch):
        if padding and not before[0].startswith("ds_read"):
            filler = "s_nop 0" if padding[0].startswith("s_nop") else padding[0]
            cases.append((before, last))
            kernels.append([*before, *[filler] * (padding_in(padding) - 1), last])
    return list(zip(cases, violations(Machine(arch), kernels), strict=True))


@pytest.mark.parametrize("arch", POOLS)
def test_one_wait_state_fewer_is_caught(arch):
    assert one_short(arch)
    assert [case for case, found in one_short(arch) if [each.needed - each.distance for each in found] != [1]] == []


@pytest.mark.parametrize("arch", POOLS)
def test_llvms_padding_is_enough(arch):
    results = violations(Machine(arch), [[*before, *padding, last] for before, padding, last in padded(arch)])
    assert [each.rule.name for found in results for each in found if not each.is_disputed] == []


def pseudo_of(shown):
    """Machine IR for an MFMA as llvm-mc shows it."""
    name = re.search(r"#\d+ (\w+?)(?:_gfx9\w+|_vi)\b", shown)[1]
    result, *rest = (
        "$" + value.lower() if kind == "Reg" else value for kind, value in re.findall(r"Operand (Reg|Imm):(\w+)", shown)
    )
    return f"{result} = {name}{'_e64' if 'SMFMAC' in name else '_vgprcd_e64'} {', '.join(rest)}{FP}"


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950"])
def test_the_passes_and_the_pipe_of_every_mfma(arch):
    table = opcodes_of(fv.target(arch).generation)
    names = [name for name, opcode in table.items() if "mfma" in opcode.classes and "f8f6f4" not in name]
    tried = [
        f"{name} v[0:{size - 1}], v[40:{39 + a}], v[48:{47 + b}], {'v60' if 'smfmac' in name else '0'}"
        for name in names
        for size in (2, 4, 8, 16, 32)
        for a, b in ((1, 1), (2, 2), (4, 4), (2, 4), (4, 8))
    ]
    shown = llvm_mc(arch, "-show-inst", text="\n".join(tried)).stdout.split("<MCInst")[1:]
    assert len(shown) >= len(names)
    kernels = [[pseudo, ADD] for pseudo in set(map(pseudo_of, shown))]
    if arch == "gfx950":
        kernels += [
            [
                f"v[0:{size - 1}] = V_MFMA_F32_{shape}_F8F6F4_{a}_{b}_vgprcd_e64 "
                f"v[40:{39 + a_size}], v[48:{47 + b_size}], 0, {cbsz}, {blgp}{FP}",
                ADD,
            ]
            for shape, size in (("16X16X128", 4), ("32X32X64", 16))
            for (a, a_size, cbsz), (b, b_size, blgp) in product((("f8", 8, 0), ("f6", 6, 2), ("f4", 4, 4)), repeat=2)
        ]
    kernels = compiled(Machine(arch), kernels)
    results = violations(Machine(arch), [[lines[0], lines[-1]] for lines in kernels])
    assert [found[0].needed for found in results] == [padding_in(lines[1:-1]) for lines in kernels]


LOAD = f"v50 = GLOBAL_LOAD_DWORD v[0:1], 0, 0{X}"
OTHER_LOAD = f"v51 = GLOBAL_LOAD_DWORD v[4:5], 0, 0{X}"
STORE = f"GLOBAL_STORE_DWORD v[42:43], v0, 0, 0{X}"
BUFFER_STORE = f"BUFFER_STORE_DWORD_VBUFFER_OFFEN_exact v0, v41, s[4:7], $sgpr_null, 0, 0, 0{X}"
OTHER_DS_WRITE = f"DS_WRITE_B32_gfx9 v41, v4, 0, 0{X}"
SCALAR_LOAD = "s20 = S_LOAD_DWORD_IMM s[4:5], 0, 0"
SET_SGPR, SET_VCC, COPY_SGPR = "s4 = S_MOV_B32 0", "$vcc_lo = S_MOV_B32 0", "s9 = S_MOV_B32 s4"
SELECT, COMPARE = f"v40 = V_CNDMASK_B32_e32 v42, v43 +vcc{X}", f"V_CMP_EQ_U32_e32 v42, v43 +=vcc{X}"
SELECT64 = f"v40 = V_CNDMASK_B32_e64 0, v42, 0, v43, s[4:5]{X}"
FAR_RCP, SET_EXEC = f"v91 = V_RCP_F32_e32 v92{FP}", "$exec = S_MOV_B64 -1"
ADD_BOTH = f"v40 = V_ADD_F32_e32 v0, v4{FP}"

EXPERT = [
    *([MOV, *[FAR_MOV] * newer, DS_WRITE] for newer in (0, 1, 5, 14, 20)),
    *([DS_WRITE, *[OTHER_DS_WRITE] * newer, MOV] for newer in (0, 1, 6, 9)),
    *([first, second] for first in (MOV, RCP, ADD_BOTH) for second in (DS_READ, STORE, LOAD)),
    [RCP, FAR_MOV, DS_WRITE],
    [MOV, FAR_RCP, DS_WRITE],
    [RCP, FAR_RCP, DS_WRITE],
    [DS_WRITE, OTHER_LOAD, MOV],
    [BUFFER_STORE, MOV],
    [DS_WRITE, DS_READ],
]
SEQUENCES = {
    Machine("gfx1010"): [[BUFFER_STORE.replace("_VBUFFER", ""), *between, SET_SGPR] for between in ([], [FAR_MOV])],
    Machine("gfx1100"): [
        *([RCP, *[FAR_MOV] * count, ADD] for count in (0, 5, 6)),
        *([RCP, *between, ADD] for between in ([FAR_RCP], [FAR_RCP] * 2, [OTHER_DS_WRITE], ["S_NOP 7"])),
    ],
    Machine("gfx1151"): [[RCP, ADD]],
    Machine("gfx1100", is_wave64=True): [
        *(
            [MOV, *[FAR_MOV] * one, SET_EXEC, *[FAR_MOV] * two, MOV4, *[FAR_MOV] * three, ADD_BOTH]
            for one, two, three in product(range(4), range(4), (0, 4, 5))
        ),
        [MOV, MOV4, SET_EXEC, ADD_BOTH],
        [SELECT64, SET_SGPR, COPY_SGPR],
        [SELECT64, READ_LANE, READ_SGPR],
        [SELECT, COMPARE, SELECT],
        [READ_SGPR, SET_SGPR, COPY_SGPR],
    ],
    Machine("gfx1201"): [
        *([READ_SGPR, *rest] for rest in product((SET_SGPR, READ_LANE, COPY_SGPR, READ_SGPR), repeat=2)),
        *([SELECT, *rest, SELECT] for rest in ([SET_VCC], [COMPARE], [COMPARE, "s9 = S_MOV_B32 $vcc_lo"])),
        [f"v40 = V_MOV_B32_e32 s5{X}", SET_SGPR, COPY_SGPR],
        [READ_SGPR, SET_SGPR, "s20 = S_LOAD_DWORD_IMM s[8:9], 0, 0", COPY_SGPR],
    ],
    Machine("gfx1201", is_expert=True): EXPERT,
    Machine("gfx1250"): [
        *([access, MOV] for access in (LOAD, STORE, BUFFER_STORE)),
        *([access, SET_SGPR] for access in (BUFFER_STORE, SCALAR_LOAD)),
        [LOAD, OTHER_LOAD, MOV],
        [STORE, OTHER_LOAD, OTHER_LOAD, MOV],
        [LOAD, SCALAR_LOAD, MOV],
        [SCALAR_LOAD, LOAD, SET_SGPR],
        [SCALAR_LOAD, "s21 = S_LOAD_DWORD_IMM s[8:9], 0, 0", SET_SGPR],
        [LOAD, f"v0 = GLOBAL_LOAD_DWORD v[4:5], 0, 0{X}"],
        [LOAD, DS_READ],
        [LOAD, "$exec_lo = S_MOV_B32 0"],
    ],
    Machine("gfx1250", is_expert=True): [[MOV, DS_WRITE], [DS_WRITE, MOV], [WMMA, DS_WRITE], [WMMA, FAR_MOV, DS_WRITE]],
}
DEPENDENCY_WAIT = re.compile(r"s_wait_alu|s_waitcnt_depctr|s_wait_xcnt")


def waits_in(lines):
    named = re.findall(r"depctr_(\w+)\((\d+)\)|s_wait_(xcnt) (\w+)", "\n".join(lines))
    return {(field or xcnt, int(count or number, 0)) for field, count, xcnt, number in named}


def asked_for(found):
    return {(each.counter.field, each.distance) if each.counter else (each.rule.wait, 0) for each in found}


@cache
def with_and_without_waits(machine):
    kernels = compiled(machine, SEQUENCES[machine], "si-insert-waitcnts")
    bare = [[line for line in lines if not DEPENDENCY_WAIT.match(line)] for lines in kernels]
    if machine.arch == "gfx1250":
        bare = [["s_wait_xcnt 0", *lines] for lines in bare]
    return kernels, [list(filter(is_of_llvm_22, found)) for found in violations(machine, bare)]


@pytest.mark.parametrize("machine", SEQUENCES, ids=str)
def test_the_dependency_waits_that_are_missing_are_llvms(machine):
    pairs = zip(*with_and_without_waits(machine), strict=True)
    assert [(lines, asked_for(found)) for lines, found in pairs if asked_for(found) != waits_in(lines)] == []


@pytest.mark.parametrize("machine", SEQUENCES, ids=str)
def test_a_dependency_wait_that_is_one_looser_is_caught(machine):
    def looser(match):
        return f"{match[1]}{int(match[2], 0) + 1}"

    kernels = [lines for lines in with_and_without_waits(machine)[0] if waits_in(lines)]
    loosened = [[re.sub(r"(depctr_\w+\(|s_wait_xcnt )(\w+)", looser, line) for line in lines] for lines in kernels]
    assert [lines for lines, found in zip(loosened, violations(machine, loosened), strict=True) if not found] == []


@pytest.mark.parametrize("machine", SEQUENCES, ids=str)
def test_what_llvm_makes_of_random_code_has_no_error(machine):
    chance, pool = random.Random(str(machine)), sorted({line for lines in SEQUENCES[machine] for line in lines})
    random_kernels = [chance.choices(pool, k=12) for _ in range(120)]
    kernels = compiled(machine, SEQUENCES[machine] + random_kernels, "si-insert-waitcnts")
    pairs = zip(kernels, violations(machine, kernels), strict=True)
    assert [(lines, each.rule.name) for lines, found in pairs for each in found if not each.is_disputed] == []


def test_every_row_has_been_compared_on_each_of_its_targets():
    compared = {}
    for arch in POOLS:
        compared[arch] = {each.rule for _, found in one_short(arch) for each in found}
    for machine in SEQUENCES:
        found = (each.rule for found in with_and_without_waits(machine)[1] for each in found)
        compared.setdefault(machine.arch, set()).update(found)
    compared["gfx908"] |= compared.pop("gfx900")
    del compared["gfx1151"]
    rows = {arch: set() for arch in compared}
    for arch, wave_size in product(compared, (32, 64)):
        gpu = fv.target(arch)
        rows[arch].update(rules_on(gpu, wave_size), *(counter.rules for counter in counters_on(gpu, wave_size)))
    assert set().union(*rows.values()) == {*RULES, *(rule for counter in COUNTERS for rule in counter.rules)}
    missed = {(arch, rule.name) for arch in rows for rule in rows[arch] - compared[arch]}
    assert {(arch, name) for arch, name in missed if name not in NOT_IN_LLVM_22} == set()
