"""Bank conflicts, against published measurements and against counting lane by lane."""

import random
from collections import defaultdict

import pytest

import flyviz as fv

READS = {4: "ds_read_b32 v2", 8: "ds_read_b64 v[2:3]", 16: "ds_read_b128 v[4:7]"}


def conflicts(addresses, access, arch):
    report = fv.explain(f"{addresses}\n{access}", arch, checks="lds")
    return report.lds_accesses[0].conflicts


def strided(stride):
    return f"v_mul_u32_u24 v1, {stride}, v0"


# SQ_LDS_BANK_CONFLICT for 64 reads on an MI300X, by stride: nod-ai/amd-shark-ai, docs/empirical-lds/cdna3info.md.
MEASURED = {
    4: {4: 0, 8: 128, 16: 384, 32: 896, 64: 1920, 128: 3968, 256: 3968},
    8: {8: 0, 16: 256, 32: 768, 64: 1792, 128: 3840, 512: 3840},
    16: {16: 0, 32: 512, 64: 1536, 128: 3584, 256: 3584},
}


@pytest.mark.parametrize("width", MEASURED)
def test_strides_conflict_as_an_mi300x_counts_them(width):
    groups = width // 2
    for stride, extra_cycles in MEASURED[width].items():
        assert conflicts(strided(stride), f"{READS[width]}, v1", "gfx942") == 1 + extra_cycles // 64 // groups


def lanes(*ends):
    return [lane for first, last in ends for lane in range(first, last + 1)]


GROUPS = {  # of a 16-byte read in the first 32 lanes, as the same pages list them
    "gfx942": (
        32,
        [lanes((0, 3), (20, 23)), lanes((4, 7), (16, 19)), lanes((8, 11), (28, 31)), lanes((12, 15), (24, 27))],
    ),
    "gfx950": (64, [lanes((0, 3), (12, 15), (20, 27)), lanes((4, 11), (16, 19), (28, 31))]),
    "gfx1201": (32, [lanes((first, first + 7)) for first in range(0, 32, 8)]),
}
GROUPS["gfx1100"] = GROUPS["gfx942"]


@pytest.mark.parametrize("arch", GROUPS)
@pytest.mark.parametrize("seed", range(12))
def test_random_addresses_conflict_as_counting_says(arch, seed):
    source, (banks, groups) = random.Random(seed), GROUPS[arch]
    addresses = {lane: 16 * source.randrange(64) for lane in source.sample(range(32), source.choice([2, 5, 32]))}
    worst = 1
    for group in groups:
        words_in = defaultdict(set)
        for word in (addresses[lane] // 4 + n for lane in group if lane in addresses for n in range(4)):
            words_in[word % banks].add(word)
        worst = max(worst, *map(len, words_in.values()), 1)
    lines = [f"s_mov_b32 s0, {address}\nv_writelane_b32 v1, s0, {lane}" for lane, address in addresses.items()]
    lines += [f"s_mov_b32 exec_lo, {sum(1 << lane for lane in addresses)}", "s_mov_b32 exec_hi, 0"]
    assert conflicts("\n".join(lines), "ds_read_b128 v[4:7], v1", arch) == worst


@pytest.mark.parametrize(
    ("addresses", "access", "expected"),
    [
        (strided(0), "ds_read_b32 v2, v1", 1),
        (strided(0), "ds_add_u32 v1, v2", 32),
        (strided(2), "ds_read_u16 v2, v1", 1),
        (strided(132), "ds_write_b32 v1, v2", 1),
        (strided(8), "ds_read2_b32 v[2:3], v1 offset1:1", 2),
        ("s_nop 0", "ds_read_b32 v2, v1", None),
        (strided(12), "ds_write_b96 v1, v[2:4]", None),
    ],
)
def test_broadcasts_atomics_pairs_and_the_unknown(addresses, access, expected):
    assert conflicts(addresses, access, "gfx942") == expected


def test_the_note_names_the_lanes_that_meet():
    (note,) = fv.explain(f"{strided(64)}\nds_read_b128 v[4:7], v1", "gfx942").findings
    assert note.kind == "bank-conflict" and "4-way" in note.message and "lanes 0, 2, 20 and 22" in note.message
