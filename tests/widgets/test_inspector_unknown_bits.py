"""The Inspector on descriptors that are only partly known."""

import html
import random
import re

import pytest

import flyviz as fv
from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.descriptors import find_descriptors
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing

BUFFER = "s_and_b32 s5, s1, 0xffff\ns_lshl_b32 s6, s2, 2\ns_mov_b32 s7, 0x27000\nbuffer_load_dword v1, off, s[4:7], 0"
COPY = """s_mov_b32 s4, 0x10000
s_pack_ll_b32_b16 s7, s30, 64
s_mov_b32 s8, 8
tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[16:19]"""


def descriptors(code, arch):
    return find_descriptors(follow_control(build_program(read_listing(code, arch))), {})


def copied_code(inspector):
    return html.unescape(re.search(r'data-copy="([^"]*)">Copy code', inspector.detail)[1])


def test_what_the_user_sets_becomes_known_and_undo_takes_it_back():
    (found,) = descriptors(BUFFER, "gfx942")
    inspector = fv.Inspector(found)
    assert (inspector.arch, inspector.encoding, inspector.result.known) == ("gfx942", "buffer_rsrc", found.known)
    assert "Unknown: it depends on num_records" in inspector.main
    assert copied_code(inspector) == "0x????????, 0x0000????, 0x????????, 0x00027000"
    inspector.act("flip", bit="3")
    assert (inspector.result.known, inspector.result["base_address"]) == (found.known | 8, 8)
    inspector.act("field", name="num_records", value="0")
    assert inspector.result.knows("num_records") and "Out of bounds" in inspector.main
    inspector.act("field", name="base_address", value="0x1000")
    assert copied_code(inspector) == "0x1000, 0x0, 0x0, 0x27000"
    for _ in range(3):
        inspector.act("undo")
    assert inspector.result.known == found.known
    inspector.act("field", name="stride", value="?")
    assert "unknown stride" in inspector.result.sentence


def test_a_fix_and_a_port_never_turn_unknown_bits_into_zeros():
    (found,) = descriptors(BUFFER, "gfx1100")
    inspector = fv.Inspector(found)
    assert copied_code(inspector) == "0x????????, 0x0000????, 0x????????, 0x30027000"
    inspector.act("fix", number="0")
    assert (inspector.result["oob_select"], inspector.result.known) == (3, found.known)
    inspector.act("port_to", value="gfx1250")
    assert "cannot be ported" in inspector.detail and "Copy code" not in inspector.detail
    assert "at 0x0" not in inspector.extras


def test_a_tdm_group_brings_the_others():
    found = descriptors(COPY, "gfx1250")
    inspector = fv.Inspector(found[1])
    assert "A 8×64 tile of 2-byte elements from a tensor whose inner sizes are ?×?" in inspector.main
    for group in found:
        inspector.encoding = group.value.encoding
        assert (inspector.result.bits, inspector.result.known) == (group.value.bits, group.known)
    inspector.mode = "gather32"
    assert inspector.result.mode == "gather32" and not inspector.result.known
    assert copied_code(inspector).split("\n")[0] == ", ".join(["0x????????"] * 4)


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [("0x1?", "s_waitcnt", "Only a descriptor"), ("0x" + "?" * 33, "buffer_rsrc", "128 bits")],
)
def test_unknown_digits_are_refused_where_they_do_not_fit(text, encoding, words):
    assert words in fv.Inspector(text, "gfx942", encoding).error


@pytest.mark.parametrize(("code", "arch"), [(BUFFER, "gfx1201"), (COPY, "gfx1250")])
def test_the_recipe_keeps_the_unknown_bits(code, arch):
    rng, found = random.Random(arch), descriptors(code, arch)
    inspector = fv.Inspector(found[0])
    for _ in range(12):
        inspector.encoding = rng.choice(found).value.encoding
        inspector.act("flip", bit=str(rng.randrange(128)))
        inspector.act("field", name=rng.choice(list(inspector.result.fields)), value=rng.choice(["?", "1", "0b?"]))
        again = eval(inspector.python().split("\n", 2)[2], {"fv": fv})
        assert not inspector.error and again.result.known == inspector.result.known
        assert (again.main, again.detail) == (inspector.main, inspector.detail)
        assert "?" in inspector._kept()["bundle"]["text/html"] and inspector.on_save_svg(inspector.state).content
