"""Layouts, names and opcodes, judged by LLVM 22's assembler and disassembler."""

import itertools
import re

import pytest
from oracles import NINE, assemble, build_object, llvm_mc, run

import flyviz as fv
from flyviz.encodings.examples import example
from flyviz.encodings.families import ENCODINGS
from flyviz.syntax.spelling import spell

pytestmark = pytest.mark.parametrize("arch", NINE)


def agree(arch, lines, shift=0, at_least=1):
    """Each line that llvm-mc takes scans to the bits that it assembles; each that it refuses is refused."""
    uses = {use.line: use for use in fv.scan("\n".join(lines), arch, language="asm")}
    words = assemble(arch, lines)
    for number, (line, word) in enumerate(zip(lines, words, strict=True), 1):
        value = uses[number].value
        if word is None:
            assert value is None, line
        else:
            assert value is not None and int(value) == word >> shift & (1 << value.layout.width) - 1, line
    assert sum(word is not None for word in words) >= at_least


def test_s_waitcnt(arch):
    counts = itertools.product((0, 1, 15, 16, 37, 63, 64), (0, 5, 7, 8), (0, 10, 15, 16, 63, 64))
    agree(arch, [f"s_waitcnt vmcnt({v}) expcnt({e}) lgkmcnt({g})" for v, e, g in counts], at_least=arch != "gfx1250")


def test_which_instructions_exist_and_their_opcodes(arch):
    names = [name for name in ENCODINGS if name.startswith("s_")]
    lines = [f"{name} {'null, ' * name.startswith('s_waitcnt_')}1" for name in names]
    for name, word in zip(names, assemble(arch, lines), strict=True):
        assert (word is not None) == (name in fv.layouts(arch)), name
        if word is not None:
            (use,) = fv.scan(f"{word:08X}", arch)
            assert (use.encoding, use.value) == (name, 1)


def test_spelled_instructions_assemble_to_their_bits(arch):
    values = [example(name, fv.target(arch)) for name in fv.layouts(arch) if name.startswith(("s_", "depctr"))]
    assert [word & 0xFFFF for word in assemble(arch, list(map(spell, values)))] == values


def test_alu_waits(arch):
    fields = ("sa_sdst", "va_vcc", "vm_vsrc", "va_ssrc", "va_sdst", "va_vdst", "hold_cnt")
    lines = [f"s_waitcnt_depctr depctr_{name}({n})" for name in fields for n in (0, 1, 7, 8, 15, 16)]
    known = fv.layouts("gfx1100")["s_delay_alu"]
    lines += [f"s_delay_alu {field.name}({name})" for field in known.fields for name in field.names.values()]
    agree(arch, lines, at_least=not arch.startswith("gfx9"))


def test_register_and_message_names(arch):
    printed = llvm_mc(arch, text="\n".join(f"s_getreg_b32 s0, hwreg({n}, 3, 5)" for n in range(64))).stdout
    names = re.findall(r"hwreg\((\w+)", printed.replace("_WAVE_", "_"))
    assert {n: name for n, name in enumerate(names) if not name.isdigit()} == fv.layouts(arch)["hwreg"]["id"].names
    agree(arch, re.findall(r"s_getreg.*", printed))
    every = {name for other in NINE for name in fv.layouts(other)["s_sendmsg"]["msg"].names.values()}
    lines = [f"s_sendmsg sendmsg({name})" for name in every - {"MSG_GS", "MSG_GS_DONE", "MSG_SYSMSG"}]
    agree(arch, [*lines, "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 3)", "s_sendmsg sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD)"])


def test_lane_controls(arch):
    moves = [
        f"row_{name}:{n}" for name in ("shl", "shr", "ror", "share", "xmask", "newbcast", "bcast") for n in (1, 15, 31)
    ]
    moves += [
        "quad_perm:[3,0,2,1]",
        "row_mirror",
        "row_half_mirror",
        *(f"wave_{n}:1" for n in ("shl", "shr", "rol", "ror")),
    ]
    agree(arch, [f"v_mov_b32_dpp v0, v1 {move}" for move in moves], shift=40)
    agree(arch, ["v_mov_b32_dpp v0, v1 dpp8:[7,0,5,2,3,4,1,6]"], shift=40, at_least=0)
    swizzles = [
        "QUAD_PERM,1,0,3,2",
        'BITMASK_PERM,"01pip"',
        "SWAP,8",
        "REVERSE,16",
        "BROADCAST,8,3",
        "FFT,5",
        "ROTATE,1,7",
    ]
    agree(arch, [f"ds_swizzle_b32 v0, v1 offset:swizzle({each})" for each in swizzles], at_least=7)
    (word,) = assemble(arch, ["v_add_f32_dpp v0, -v7, |v2| row_shr:3 row_mask:0x5 bank_mask:0x9 bound_ctrl:1"])
    wanted = {
        "src0": 7,
        "dpp_ctrl": 0x113,
        "row_mask": 5,
        "bank_mask": 9,
        "bound_ctrl": 1,
        "src0_neg": 1,
        "src1_abs": 1,
    }
    assert word >> 32 == fv.encode("dpp16", arch, **wanted)


def test_sdwa(arch):
    line = (
        "v_add_f32_sdwa v0, -s7, |v2| clamp mul:4 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:WORD_1 src1_sel:BYTE_2"
    )
    (word,) = assemble(arch, [line])
    assert (word is not None) == ("sdwa" in fv.layouts(arch))
    if word:
        selects = {"dst_sel": "BYTE_1", "dst_unused": "UNUSED_SEXT", "src0_sel": "WORD_1", "src1_sel": "BYTE_2"}
        assert word >> 32 == fv.encode(
            "sdwa", arch, src0=7, src0_scalar=1, src0_neg=1, src1_abs=1, clamp=1, omod=2, **selects
        )


@pytest.mark.parametrize("access", ["buffer_load_dword v0, off, s[0:3], s4", "global_load_dword v0, v1, s[0:1]"])
def test_cache_policy_bits_in_instructions(arch, access):
    flags = ["", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th:TH_LOAD_NT_HT", "scope:SCOPE_DEV"]
    lines = [f"{access} {flag}" for flag in flags]
    for line, word in zip(lines[1:], assemble(arch, lines)[1:], strict=True):
        (use,) = fv.scan(line, arch)
        assert (word is None) == (use.value is None), line
        if word:
            placed = fv.decode(f"{access.split('_')[0]}_instruction_policy", word % (1 << 64), arch)
            assert placed.fields.items() <= use.value.fields.items() and any(placed.fields.values())


def test_format_names(arch):
    layout = fv.layouts(arch).get("buffer_format")
    if layout is None:
        assert assemble(arch, ["tbuffer_load_format_x v0, off, s[0:3], s4"]) == [None]
        return
    for field in layout.fields:
        prefix = {"format": "BUF_FMT_", "data_format": "BUF_DATA_FORMAT_", "num_format": "BUF_NUM_FORMAT_"}[field.name]
        lines = [f"tbuffer_load_format_x v0, off, s[0:3], s4 format:[{prefix}{name}]" for name in field.names.values()]
        shift = 55 if arch == "gfx1201" else 19
        assert [
            fv.decode(layout.encoding, word >> shift & 127, arch)[field.name] for word in assemble(arch, lines)
        ] == [*field.names]


def test_kernel_descriptor(arch, tmp_path):
    """Each directive of the assembler lands in the field of its name."""
    settings = {
        "float_round_mode_32": ("compute_pgm_rsrc1", "float_round_mode_32", 2),
        "float_denorm_mode_16_64": ("compute_pgm_rsrc1", "float_denorm_mode_16_64", 1),
        "fp16_overflow": ("compute_pgm_rsrc1", "fp16_ovfl", 1),
        "ieee_mode": ("compute_pgm_rsrc1", "enable_ieee_mode", 1),
        "round_robin_scheduling": ("compute_pgm_rsrc1", "enable_wg_rr_en", 1),
        "forward_progress": ("compute_pgm_rsrc1", "fwd_progress", 1),
        "system_vgpr_workitem_id": ("compute_pgm_rsrc2", "enable_vgpr_workitem_id", 2),
        "system_sgpr_workgroup_id_z": ("compute_pgm_rsrc2", "enable_sgpr_workgroup_id_z", 1),
        "exception_int_div_zero": ("compute_pgm_rsrc2", "enable_exception_int_divide_by_zero", 1),
        "user_sgpr_count": ("compute_pgm_rsrc2", "user_sgpr_count", 13),
        "tg_split": ("compute_pgm_rsrc3", "tg_split", 1),
        "inst_pref_size": ("compute_pgm_rsrc3", "inst_pref_size", 37),
        "user_sgpr_dispatch_id": ("kernel_code_properties", "enable_sgpr_dispatch_id", 1),
        "uses_dynamic_stack": ("kernel_code_properties", "uses_dynamic_stack", 1),
        "user_sgpr_kernarg_preload_offset": ("kernarg_preload", "offset", 9),
    }
    places = {
        "compute_pgm_rsrc3": 44,
        "compute_pgm_rsrc1": 48,
        "compute_pgm_rsrc2": 52,
        "kernel_code_properties": 56,
        "kernarg_preload": 58,
    }
    layouts = fv.layouts(arch)
    chosen = {key: row for key, row in settings.items() if row[0] in layouts and row[1] in layouts[row[0]]}
    lines = [f".amdhsa_{key} {row[2]}" for key, row in chosen.items()] + [".amdhsa_accum_offset 16"] * (
        arch in NINE[2:5]
    )
    text = "\n".join(
        [
            "k: s_endpgm",
            ".rodata",
            ".amdhsa_kernel k",
            ".amdhsa_next_free_vgpr 64",
            ".amdhsa_next_free_sgpr 32",
            *lines,
            ".end_amdhsa_kernel",
        ]
    )
    run("llvm-objcopy-22", f"--dump-section=.rodata={tmp_path / 'kd'}", build_object(arch, text, tmp_path / "k.o"))
    descriptor = (tmp_path / "kd").read_bytes()

    def word(name):
        return fv.decode(name, int.from_bytes(descriptor[places[name] :][: layouts[name].width // 8], "little"), arch)

    assert [word(name)[field] for name, field, _ in chosen.values()] == [row[2] for row in chosen.values()]
    assert word("compute_pgm_rsrc1").says("granulated_workitem_vgpr_count").startswith("64 VGPRs")
