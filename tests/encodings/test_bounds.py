"""`in_bounds`, against the manuals' tables and what ROCm/rocm-systems 10928 found on a gfx950."""

import random

import pytest
from oracles import kinds

import flyviz as fv

CACHE_SWIZZLED = [0x1000, 0x40400000, 0x100000, 0x27000]  # stride 64, and 1 MiB in num_records


def test_a_stride_does_not_lift_the_check_of_an_offset():
    descriptor = fv.decode("buffer_rsrc", CACHE_SWIZZLED, "gfx950")
    unsaid = fv.in_bounds(descriptor, 0x7FFFFFFF)
    assert unsaid.inside is None and "idxen=False" in unsaid.rule
    with pytest.raises(fv.FlyvizError, match="Unknown"):
        bool(unsaid)
    assert fv.in_bounds(descriptor, 0x7FFFFFFF, idxen=False).inside is False
    assert fv.in_bounds(descriptor, 0x7FFFFFFF, index=0).inside is True
    assert fv.in_bounds(descriptor, 0xFFFFC).inside is True
    assert "1,048,576 bytes to one without" in descriptor.sentence
    page = fv.Inspector(descriptor, offset=0x7FFFFFFF)
    assert "Out of bounds" in str(page.get_state())
    assert "In bounds" in str(fv.Inspector(descriptor, offset=0x7FFFFFFF, index=3).get_state())


def cdna_drops(records, stride, _, index, offset, soffset, payload):
    if index is not None and stride:
        return index >= records
    return soffset + offset + payload > records


def rdna3_drops(records, stride, select, index, offset, soffset, payload):
    """Table 46 of the RDNA3 manual."""
    index = index or 0
    return [
        index >= records or offset + payload > stride,
        index >= records,
        records == 0,
        offset + payload > records - soffset,
    ][select]


def gfx1250_drops(records, stride, select, index, offset, soffset, payload):
    """Table 56 of the CDNA5 manual."""
    offset += soffset
    return (index or 0) * stride + offset + payload > records or bool(select and offset + payload > stride)


@pytest.mark.parametrize(
    ("arch", "selects", "drops"),
    [
        ("gfx90a", 0, cdna_drops),
        ("gfx950", 0, cdna_drops),
        ("gfx1100", 4, rdna3_drops),
        ("gfx1201", 4, rdna3_drops),
        ("gfx1250", 2, gfx1250_drops),
    ],
)
def test_each_dword_is_checked_by_the_generations_rule(arch, selects, drops):
    dice = random.Random(arch)
    for _ in range(400):
        records, stride, select = dice.randrange(48), dice.choice([0, 8, 20]), dice.randrange(selects or 1)
        if arch == "gfx1250" and not stride:
            select = 0
        index = dice.choice([None, dice.randrange(4), dice.randrange(48)])
        offset, soffset, size = dice.randrange(32), dice.choice([0, 4, 9]), dice.choice([1, 2, 4, 8, 12, 16])
        fields = {"oob_select": select} if selects else {}
        descriptor = fv.buffer_descriptor(arch, 0, 0, stride=stride, num_records=records, **fields)
        payload = min(size, 4)
        passing = [
            not drops(records, stride, select, index, offset + start, soffset, payload) for start in range(0, size, 4)
        ]
        answer = fv.in_bounds(descriptor, offset, size, index=index, idxen=index is not None, soffset=soffset)
        assert (answer.inside, answer.bytes_inside) == (all(passing), payload * sum(passing)), answer
        if index is None:
            indexed = fv.in_bounds(descriptor, offset, size, index=0, soffset=soffset).inside
            unsaid = fv.in_bounds(descriptor, offset, size, soffset=soffset).inside
            assert unsaid is (answer.inside if indexed is answer.inside else None)


PER_LANE = {"stride": 16, "add_tid_enable": 1}


@pytest.mark.parametrize(
    ("arch", "options", "access", "inside", "words"),
    [
        ("gfx908", {}, {"offset": 252}, True, "offset < num_records"),
        ("gfx908", {}, {"offset": 256}, False, "offset < num_records"),
        ("gfx908", {}, {"offset": 254}, None, "sources disagree"),
        ("gfx908", {}, {"offset": 0, "soffset": 256}, None, "sources disagree"),
        ("gfx908", {"swizzle_enable": 1}, {"offset": 0}, None, "swizzled"),
        ("gfx942", {}, {"offset": 1 << 32}, None, "wraps to 0"),
        ("gfx942", {"data_format": 0}, {"offset": 0}, False, "unbound"),
        ("gfx942", {"type": 2}, {"offset": 0}, None, "not a buffer"),
        ("gfx942", PER_LANE, {"offset": 1 << 20, "idxen": False}, True, "not checked"),
        ("gfx942", PER_LANE, {"offset": 0, "index": 16}, False, "index + lane"),
        ("gfx942", PER_LANE, {"offset": 0, "index": 15, "lane": 1}, None, "sources disagree"),
        ("gfx1010", {"stride": 16, "oob_select": 0}, {"offset": 16}, None, "sources disagree"),
        ("gfx1030", {"stride": 16, "oob_select": 0}, {"offset": 14}, True, "offset < stride"),
        ("gfx1030", {"stride": 16, "oob_select": 0}, {"offset": 16}, False, "offset < stride"),
        ("gfx1030", {}, {"offset": 252, "soffset": 4}, False, "soffset"),
        ("gfx1030", {}, {"offset": 254}, None, "sources disagree"),
        ("gfx1100", {"bounds_check": False}, {"offset": 1 << 20}, True, "is not 0"),
        ("gfx1100", {"format": 0}, {"offset": 0}, False, "unbound"),
        ("gfx1100", {"stride": 16, "oob_select": 3}, {"offset": 252}, True, "num_records"),
        ("gfx1100", {"stride": 16, "oob_select": 3, "swizzle_enable": 1}, {"offset": 16, "index": 0}, False, "stride"),
        ("gfx1100", PER_LANE, {"offset": 0, "idxen": False}, None, "pass `lane`"),
        ("gfx1100", PER_LANE, {"offset": 0, "idxen": False, "lane": 15}, True, "lane < num_records"),
        ("gfx1100", PER_LANE, {"offset": 0, "idxen": False, "lane": 16}, False, "lane < num_records"),
        ("gfx1250", {"bounds_check": False}, {"offset": 1 << 40}, True, "num_records"),
        ("gfx1250", {"swizzle_enable": 1}, {"offset": 1 << 20}, True, "not checked"),
        ("gfx1250", {"stride": 4, "stride_scale": 1}, {"offset": 0, "index": 16}, False, "index * stride"),
    ],
)
def test_corners_of_a_256_byte_buffer(arch, options, access, inside, words):
    answer = fv.in_bounds(fv.buffer_descriptor(arch, 0, 256, **options), **access)
    assert answer.inside is inside and words in answer.rule
    assert answer.rule in str(answer) and "<svg" in answer.svg() and answer._repr_html_()


def test_a_wide_access_says_how_much_passes():
    answer = fv.in_bounds(fv.buffer_descriptor("gfx942", 0, 256), 248, 16)
    assert str(answer).startswith("Partly out of bounds") and "first 8 bytes of 16 pass" in str(answer)
    assert (answer.svg().count("passes"), answer.svg().count("fails")) == (2, 2)


@pytest.mark.parametrize(
    ("access", "words"),
    [
        ({"offset": -1}, "offset is unsigned"),
        ({"size": 0}, "at least 1"),
        ({"lane": 64}, "lane is unsigned, and at most 0x3f"),
        ({"soffset": 1.5}, "whole number"),
        ({"index": 1, "idxen": False}, "no index"),
        ({"idxen": "yes"}, "True or False"),
    ],
)
def test_refusals(access, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.in_bounds(fv.buffer_descriptor("gfx942", 0, 256), **{"offset": 0, **access})


@pytest.mark.parametrize("there", ["gfx942", "gfx1030", "gfx1201", "gfx1250"])
def test_a_port_keeps_the_bound_of_a_cache_swizzled_buffer(there):
    ported = fv.port(fv.decode("buffer_rsrc", CACHE_SWIZZLED, "gfx950"), there)
    verdicts = [fv.in_bounds(ported.values[0], offset, idxen=False).inside for offset in (0xFFFFC, 0x100000)]
    assert verdicts == [True, False]
    assert ("cache-swizzle" in kinds(ported)) is (there != "gfx942")


def test_a_port_says_that_a_strided_buffer_needs_its_index():
    assert "needs-index" in kinds(fv.port(fv.buffer_descriptor("gfx1250", 0, 256, stride=16), "gfx942"))
    assert "needs-index" not in kinds(fv.port(fv.buffer_descriptor("gfx1250", 0, 256), "gfx942"))
