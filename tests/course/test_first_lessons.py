"""The exercises of lessons 1 to 6. Kernels come from the notebooks, and answers are written out here."""

import re

import nbformat
import pytest
from oracles import needs_flydsl

import flyviz as fv
from flyviz.course import lab


def kernel(lesson, variable):
    cells = nbformat.read(lab.notebooks()[lesson - 1], 4).cells
    return re.search(rf'(?ms)^{variable} = """(.*?)"""', "\n".join(cell.source for cell in cells))[1]


def edited(source, *edits):
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    return source


def assert_verdict(exercise, answer, words):
    """`words` are those that the verdict must have: "Right." or a part of what is wrong."""
    verdict = fv.check(exercise, answer)
    assert bool(verdict) == (words == "Right.") and words in verdict.words, verdict


NUMBERS = {
    "which-wave": 6,
    "lds-done": 0b111111_000000_0_111,
    "second-of-five": 3,
    "combined": 2 << 8,
    "sixteen-loads": 0b01_00_1111_0_111_0000,
    "first-lane-out": 17,
    "device-scope": 0b10010,
    "row-address": 9 * (32 * 2 + 2 * 4),
    "portable-event": 0b10,
    "denormal-bits": 0b00011_00100_000001,
    "reverse-eights": 0b0_00111_00000_11111,
}


@pytest.mark.parametrize("exercise, right", NUMBERS.items())
def test_a_number_is_right_and_none_of_its_neighbours_is(exercise, right):
    assert_verdict(exercise, right, "Right.")
    for wrong in [right - 1, right + 1, -right, right + 0.5, [right, 0], *(right ^ 1 << bit for bit in range(40))]:
        verdict = fv.check(exercise, wrong)
        assert not verdict and len(verdict.words) > 30, wrong


def test_every_bit_of_the_raw_buffer_matters():
    for bit in range(128):
        words = [0x2000, 0, 2, 0]
        words[bit // 32] ^= 1 << bit % 32
        assert not fv.check("raw-buffer", words), bit


def padded(shape=(64, 64), tile=(16, 64), element="bf16", padding=(8, 64, "elements"), **more):
    return fv.tdm_descriptor(shape, tile, element, padding=padding, **more)


def corner(shape=(4, 16), tile=(32, 64), strides=(400, 1), global_addr=0x112F00, **more):
    return fv.tdm_descriptor(shape, tile, "f16", strides=strides, global_addr=global_addr, **more)


@pytest.mark.parametrize(
    "exercise, answer, words",
    [
        ("which-wave", 3, "threads 96 to 127"),
        ("lds-done", "0xfc07", "Right."),
        ("lds-done", fv.encode("s_waitcnt", "gfx1100", lgkmcnt=0), "Right."),
        ("lds-done", 0xC07F, "7 LDS"),
        ("lds-done", 0, "no vector loads"),
        ("lds-done", 0xFC0F, "bit 3"),
        ("second-of-five", 2, "is safe, but"),
        ("second-of-five", 4, "may still be in flight"),
        ("combined", 0x4200, "bit 14"),
        ("combined", 0x0002, "2 LDS operations"),
        ("combined", fv.encode("s_waitcnt", "gfx942", vmcnt=0, expcnt=0, lgkmcnt=2), "a value of s_waitcnt"),
        ("sixteen-loads", 16, "no vector loads"),
        ("stores-between", (3, 1), "Right."),
        ("stores-between", [3, 3], "On gfx1100, vmcnt(3) lets"),
        ("stores-between", [1, 1], "On gfx942, vmcnt(1) is safe, but"),
        ("stores-between", [3, 0], "On gfx1100, vmcnt(0) is safe, but"),
        ("stores-between", [3, 63], "On gfx1100, vmcnt(63) lets"),
        ("stores-between", [3, True], "whole number"),
        ("stores-between", [3], "two counts"),
        ("first-lane-out", 0, "inside"),
        ("first-lane-out", 50, "so does the lane before"),
        ("device-scope", 26, "`swizzled` is 1"),
        ("device-scope", 19, "system scope"),
        ("raw-buffer", [0x2000, 0, 2, 0], "Right."),
        ("raw-buffer", fv.buffer_descriptor("gfx1250", 0x2000, 256), "Right."),
        ("raw-buffer", [0x2000, 0, 2, 0x27000], "`stride` is 39"),
        ("raw-buffer", [0x2000, 0, 256, 0], "32,768"),
        ("raw-buffer", [0x2000, 0, 2], "that list has 3"),
        ("raw-buffer", "0x2000, 0, 2", "as a list"),
        ("raw-buffer", [0x2000, 0, 2, 0, 0], "that list has 5"),
        ("row-address", 9 * 64 + 8 * 8, "the gap after row 8"),
        ("row-address", 9 * 64, "byte 0 of row 8"),
        ("padded-tile", padded(), "Right."),
        ("padded-tile", padded((512, 4096), padding=(4, 32, "dwords"), global_addr=0x1000, lds_addr=64), "Right."),
        ("padded-tile", fv.decode_tdm(*padded().groups[:2]), "Right."),
        ("padded-tile", padded(padding=(8, 64, "dwords")), "16 elements after every 128"),
        ("padded-tile", padded(padding=None), "no padding"),
        ("padded-tile", padded(tile=(64, 16)), "64×16"),
        ("padded-tile", padded(element="f32", padding=(4, 32, "dwords")), "4-byte"),
        ("padded-tile", padded(shape=(8, 64)), "zeros"),
        ("padded-tile", padded(workgroups=[0, 1]), "`workgroup_mask`"),
        ("padded-tile", padded(iterate=(2, 64, 64)), "`iterate_enable`"),
        ("padded-tile", padded(gather=range(16), index_bits=16), "`gather_mode`"),
        ("corner-tile", corner(), "Right."),
        ("corner-tile", corner((100, 400), strides=None, global_addr=0x100000, origin=(96, 384)), "Right."),
        ("corner-tile", corner(shape=(100, 400)), "100×400 elements remain"),
        ("corner-tile", corner(shape=(32, 64)), "32×64 elements remain"),
        ("corner-tile", corner(strides=None), "16 elements apart"),
        ("corner-tile", corner(tile=(4, 16)), "4×16 tile"),
        ("corner-tile", corner(global_addr=0x100000 + 96 * 400 + 384), "row 48, column 192"),
        ("corner-tile", corner(global_addr=0), "No element"),
        ("corner-tile", corner(padding=(8, 64, "elements")), "`pad_enable`"),
        ("portable-event", 0, "does not wait on gfx1201"),
        ("portable-event", 3, "does not wait on gfx1100"),
        ("portable-event", 6, "bit 2"),
        ("denormal-bits", 1 | 4 << 6 | 4 << 11, "Bits 8:4"),
        ("reverse-eights", 7 << 10, "lane 1 reads lane 7"),
        ("reverse-eights", 7 << 10 | 7, "lane 8 reads lane 7"),
    ],
)
def test_a_verdict_says_what_the_answer_does(exercise, answer, words):
    assert_verdict(exercise, answer, words)


@pytest.mark.parametrize(
    "exercise, wrong, right", [("lds-done", 0xC07F, "fc07"), ("sixteen-loads", 16, "4f70"), ("portable-event", 0, "2 ")]
)
def test_the_likeliest_mistake_is_not_told_the_answer(exercise, wrong, right):
    assert right not in fv.check(exercise, wrong).words


def waiting(new):
    return "rocdl.s.waitcnt 0xc07f", new


NAMED = waiting("amdgpu.memory_counter_wait ds(0)")


@needs_flydsl
@pytest.mark.parametrize(
    "edits, words",
    [
        ([NAMED], "Right."),
        ([NAMED, ("%mirror", "%opposite")], "Right."),
        ([waiting(""), ("rocdl.s.barrier", "gpu.barrier")], "Right."),
        ([waiting(""), ("rocdl.s.barrier", "amdgpu.lds_barrier")], "Right."),
        ([], "On gfx1100 a wave can still read"),
        ([waiting("rocdl.s.waitcnt 0xfc07")], "On gfx942 a wave can still read"),
        ([waiting("amdgpu.memory_counter_wait ds(1)")], "can still read"),
        ([waiting("amdgpu.memory_counter_wait load(0)")], "can still read"),
        ([waiting(""), ("rocdl.s.barrier", f"rocdl.s.barrier\n{NAMED[1]}")], "can still read"),
        ([NAMED, ("rocdl.s.barrier", "")], "can still read"),
        ([waiting("amdgpu.memory_counter_wait load(0) ds(0)")], "also waits for vmcnt(0)"),
        ([waiting("rocdl.s.waitcnt 0")], "also waits for"),
        ([NAMED, ("%tile[%mirror]", "%tile[%me]")], "changes what the kernel does"),
        ([NAMED, ("%out[%me]", "%in[%me]")], "changes what the kernel does"),
        ([("256, 1, 1", "32, 1, 1"), NAMED], "Not yet"),
        ([waiting("amdgpu.memory_counter_wait lds(0)")], "Line 11 does not compile"),
    ],
)
def test_the_reversal_must_be_safe_on_both_gpus_and_still_reverse(edits, words):
    assert_verdict("portable-reverse", edited(kernel(1, "mended"), *edits), words)


def inline(code):
    return f'llvm.inline_asm has_side_effects "{code}", "" : () -> ()'


@needs_flydsl
@pytest.mark.parametrize(
    "exercise, answer, words",
    [
        ("named-wait", "amdgpu.memory_counter_wait load(3) ds(0)", "Right."),
        ("named-wait", "amdgpu.memory_counter_wait load(3)\namdgpu.memory_counter_wait ds(0)", "Right."),
        ("named-wait", "amdgpu.memory_counter_wait load(3)", "waits for vmcnt(3)."),
        ("named-wait", "amdgpu.memory_counter_wait load(2) ds(0)", "vmcnt(2)"),
        ("named-wait", "amdgpu.memory_counter_wait load(3) store(0) ds(0)", "Not yet"),
        ("named-wait", "rocdl.s.waitcnt 0x0073", "On gfx1100"),
        ("named-wait", "amdgpu.memory_counter_wait load(3) ds(0)\nrocdl.s.barrier", "s_barrier"),
        ("store-wait", inline("s_waitcnt_vscnt null, 0x0"), "Right."),
        ("store-wait", inline("s_waitcnt_vscnt null, 1"), "vscnt(1)"),
        ("store-wait", inline("s_waitcnt_vscnt null, 64"), "Not yet"),
        ("store-wait", inline("s_waitcnt_vscnt s0, 0"), "Not yet"),
        ("store-wait", inline("s_waitcnt_vscnt 0"), "Not yet"),
        ("store-wait", inline("s_wait_storecnt 0"), "Not yet"),
        ("store-wait", inline("s_nop 0"), "waits for nothing"),
        ("store-wait", "amdgpu.memory_counter_wait store(0)", "vmcnt(0)"),
    ],
)
def test_a_snippet_must_become_just_the_waits_asked_for(exercise, answer, words):
    assert_verdict(exercise, answer, words)


OTHER = ("@tile = ", "@other = addrspace(3) global [128 x i32] poison\n@tile = ")
APART = [OTHER, ("@tile, i32 64", "@other, i32 64")]
SECOND_COPY = (
    "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %src, ptr addrspace(3) %second, i32 4, i32 0, i32 0)"
)


@needs_flydsl
@pytest.mark.parametrize(
    "edits, words",
    [
        (APART, "Right."),
        ([OTHER, ("%second, i32 4", "@other, i32 4"), ("128 x", "64 x")], "Right."),
        ([], "still waits for both"),
        ([OTHER], "still waits for both"),
        ([*APART, ("@tile, i32 %i", "@other, i32 %i")], "Not yet"),
        ([*APART, ("@tile, i32 4", "getelementptr (i32, ptr addrspace(3) @tile, i32 64), i32 4")], "no longer starts"),
        ([*APART, ("i32 3953", "i32 3952")], "still waits for both"),
        ([*APART, ("call void @llvm.amdgcn.s.waitcnt(i32 3953)", "")], "no longer asks"),
        ([(SECOND_COPY, "")], "changes what the kernel does"),
        ([*APART, (SECOND_COPY, ""), ("  ret void", f"{SECOND_COPY}\nret void")], "Not yet"),
        ([*APART, ("store i32 %x", "store i32 0")], "changes what the kernel does"),
    ],
)
def test_both_copies_must_stay_and_the_second_overlap_the_read(edits, words):
    assert_verdict("two-arrays", edited(kernel(6, "two_copies"), *edits), words)
