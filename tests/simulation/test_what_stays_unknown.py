"""A result is never known where it depends on loaded data, and masks are followed as far as they can be."""

import itertools
import operator
import random

import numpy as np
import pytest
from lane_values import Machine
from pseudocode import MANUALS, needs_manuals
from test_semantics_against_the_manuals import forms_on

from flyviz.isa.registers import Register, mask_of
from flyviz.simulation import words

pytestmark = pytest.mark.filterwarnings("error")

SCALARS, VECTORS = ("s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s10", "s12", "s13", "vcc_lo"), range(8)
RESULTS = ("s0", "s1", "s10", "s11", "scc", "exec_lo", "exec_hi")
THREAD_IDS = "v_mbcnt_lo_u32_b32 v0, -1, 0\nv_mbcnt_hi_u32_b32 v0, -1, v0"
ON_DATA = f"{THREAD_IDS}\nglobal_load_dword v9, v[2:3], off\nv_cmp_lt_u32 vcc, 5, v9"


def halves_of(machine, number):
    """By half and lane, with -1 for unknown."""
    waves, halves = machine.waves, []
    for shift, half in ((0, "l"), (16, "h")):
        is_missing = bool(mask_of(Register("v", number, number, half)) & waves.missing)
        is_unknown = np.broadcast_to(waves.holes.get(number, False) | is_missing, waves.shape)
        halves += np.where(is_unknown, -1, waves.vectors[number].astype(int) >> shift & 0xFFFF).ravel().tolist()
    return halves


def results_of(form, values, hidden=None):
    machine = Machine(form.arch)
    for name, value in values.items():
        machine[name] = value
    if hidden:
        machine.waves.forget(mask_of(hidden))
    machine.run(form.text)
    scalars = [machine[name][0] for name in RESULTS]
    return [-1 if value is None else value for value in scalars] + halves_of(machine, 0) + halves_of(machine, 1)


def ways_to_hide(instruction):
    """Each register that it reads, and each half of a VGPR, with its name and its bits."""
    for name in (*SCALARS, "scc"):
        register = Machine("gfx950").register(name)
        if mask_of(register) & instruction.uses:
            yield register, name, 1 if name == "scc" else words.WORD
    for number in VECTORS:
        if mask_of(Register("v", number, number)) & instruction.accessed:
            for half, bits in (("", words.WORD), ("l", 0xFFFF), ("h", 0xFFFF_0000)):
                yield Register("v", number, number, half), f"v{number}", bits


@needs_manuals
@pytest.mark.parametrize("arch", [arch for arch in MANUALS if arch != "gfx1201"])
def test_what_is_known_without_an_operand_is_right_whatever_that_operand_is(arch):
    rng, size = random.Random(arch), Machine(arch).size
    for form in {form.mnemonic: form for form in forms_on(arch)}.values():
        if form.mnemonic.startswith("v_cmp") and "_lt_" not in form.mnemonic:
            continue
        values = {name: [rng.getrandbits(32)] for name in SCALARS} | {"scc": [rng.getrandbits(1)]}
        values |= {f"v{number}": [rng.getrandbits(32) for _ in range(size)] for number in VECTORS}
        for register, name, bits in ways_to_hide(Machine(arch).parse(form.text)):
            claimed = results_of(form, values, register)
            truth = results_of(form, values | {name: [value ^ bits & rng.getrandbits(32) for value in values[name]]})
            assert all(known in (-1, true) for known, true in zip(claimed, truth, strict=True)), (form.text, register)


@pytest.mark.parametrize(
    "line",
    [
        "v_bfe_u32 v0, 0x80000001, v1, 1",
        "v_lshl_or_b32 v0, 1, v1, 0x80000001",
    ],
)
def test_an_unknown_count_is_not_tried_only_at_its_extremes(line):
    assert Machine("gfx1100").run(f"v_mov_b16 v1.h, 0\n{line}")["v0"] == [None] * 32


def test_a_known_half_survives_32_bit_arithmetic_and_a_mask():
    machine = Machine("gfx1100").run("v_mov_b16 v1.l, 5\nv_or_b32 v2, 8, v1\nv_and_b32 v3, 0xffff, v2")
    assert (machine["v2"], machine["v3"]) == ([None] * 32, [13] * 32)


def test_a_widening_multiply_gives_its_low_word_without_the_addends_high_one():
    machine = Machine("gfx942").run("v_mov_b32 v2, 7\nv_mad_u64_u32 v[0:1], s[0:1], 3, 5, v[2:3]")
    assert (machine["v0"], machine["v1"], machine["s[0:1]"]) == ([22] * 64, [None] * 64, [None])


def test_the_two_words_of_an_unknown_mask_are_unrelated():
    assert Machine("gfx942").run(f"{ON_DATA}\ns_xor_b32 s0, vcc_lo, vcc_hi")["s0"] == [None]


def test_a_value_written_under_an_unknown_exec_is_known_only_there():
    machine = Machine("gfx942").run(f"{ON_DATA}\nv_mov_b32 v1, 0\ns_and_saveexec_b64 s[4:5], vcc\nv_mov_b32 v1, 7")
    assert machine["v1"] == [7] * 64
    assert machine.run("v_readlane_b32 s0, v1, 3")["s0"] == [None]
    assert machine.run("s_or_b64 exec, exec, s[4:5]")["exec"] == [2**64 - 1]
    assert machine["v1"] == [None] * 64


def test_lanes_that_were_never_written_stay_unknown():
    machine = Machine("gfx942").run("s_mov_b64 exec, 3\nv_mov_b32 v1, 7\ns_mov_b64 exec, -1\nv_add_u32 v2, 1, v1")
    assert machine["v2"] == [8, 8] + [None] * 62
    assert machine.run("v_cmp_eq_u32 vcc, 8, v2")["vcc"] == [None]


@pytest.mark.parametrize("depth", [1, 20, 200])
def test_a_deep_nest_of_conditions_may_still_run_in_every_lane(depth):
    machine = Machine("gfx942").run(f"{ON_DATA}\ns_mov_b64 s[4:5], exec")
    for operation in itertools.islice(itertools.cycle(["and", "andn2"]), depth):
        machine.run(f"v_cmp_lt_u32 vcc, 5, v9\ns_{operation}_b64 exec, exec, vcc")
    assert machine.waves.exec.lanes.all() and not machine.waves.exec.is_known
    assert machine.run("s_or_b64 exec, exec, s[4:5]").waves.exec.is_full


def test_a_mask_is_known_exactly_where_its_truth_table_is_constant():
    rng, rows = random.Random(0), list(itertools.product((0, words.WORD), repeat=4))
    for _ in range(100):
        masks = [(words.undecided(False), [row[place] for row in rows]) for place in range(4)]
        masks += [(constant, [constant] * len(rows)) for constant in (words.WORD, 0xFF00)]
        for _ in range(12):
            function = rng.choice([operator.and_, operator.or_, operator.xor])
            (first, first_table), (second, second_table) = rng.choices(masks, k=2)
            word, table = words.bitwise(function, first, second), list(map(function, first_table, second_table))
            assert word == table[0] if len(set(table)) == 1 else isinstance(word, words.Undecided)
            masks.append((word, table))


@pytest.mark.parametrize(
    "store",
    ["scratch_store_dword v3, v9, off", "scratch_store_dword off, v9, off offset:6", "flat_store_dword v[2:3], v9"],
)
def test_a_store_that_may_overwrite_a_spill_makes_it_unknown(store):
    spill, reload = "scratch_store_dword off, v0, off offset:4", "scratch_load_dword v1, off, off offset:4"
    machine = Machine("gfx942").run(f"{THREAD_IDS}\n{spill}\n{reload}")
    assert machine["v1"] == list(range(64))
    assert machine.run(f"{store}\n{reload}")["v1"] == [None] * 64


@pytest.mark.parametrize(
    ("arch", "line", "expected"),
    [
        ("gfx942", "s_mov_b64 s[0:1], -16", 2**64 - 16),
        ("gfx942", "s_mov_b64 s[0:1], -17", None),
        ("gfx1250", "s_mov_b64 s[0:1], -17", 2**64 - 17),
        ("gfx942", "s_ashr_i64 s[0:1], 0x80000000, 0", None),
    ],
)
def test_a_literal_that_may_be_widened_otherwise_than_it_is_written_is_unknown(arch, line, expected):
    assert Machine(arch).run(line)["s[0:1]"] == [expected]


@pytest.mark.parametrize(
    "line", ["v_mov_b32_dpp v1, v0 row_shr:1", "v_mul_f32 v1, v0, v0 mul:2", "v_mad_u32_u24 v1, v0, v0, v0 clamp"]
)
def test_a_modifier_that_is_not_followed_makes_the_result_unknown(line):
    assert Machine("gfx942").run(f"{THREAD_IDS}\n{line}")["v1"] == [None] * 64
