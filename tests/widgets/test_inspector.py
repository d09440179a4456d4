"""The Inspector, driven by the messages that its page sends."""

import html
import re

import ipywidgets
import pytest
from oracles import assemble

import flyviz as fv


def copied_code(inspector):
    return html.unescape(re.search(r'data-copy="([^"]*)">Copy code', inspector.detail)[1])


def box(inspector):
    return html.unescape(re.search(r"<textarea[^>]*>\n(.*)</textarea>", inspector.editor, re.S)[1])


def type_keys(inspector, do, text, **data):
    for length in range(1, len(text) + 1):
        inspector.act(do, value=text[:length], typing=text, **data)


def test_bits_fields_and_text_follow_each_other():
    inspector = fv.Inspector(0xC07F, "gfx942")
    inspector.act("flip", bit="8")
    assert inspector.result["lgkmcnt"] == 1 and box(inspector) == "0xc17f"
    inspector.act("field", name="vmcnt", value="16")
    assert inspector.result == 0x4170
    inspector.act("value", value="rocdl.sched_barrier(8)")
    assert (inspector.encoding, inspector.result["mfma_wmma"]) == ("sched_barrier", 1)


def test_an_error_stands_beside_the_last_good_result():
    inspector = fv.Inspector(0xC07F, "gfx942")
    for do, text, data, region, words in [
        ("field", "16", {"name": "lgkmcnt"}, "main", "0 to 15"),
        ("field", " ", {"name": "lgkmcnt"}, "main", "needs a value"),
        ("value", "0x10000", {}, "problem", "does not fit"),
    ]:
        type_keys(inspector, do, text, **data)
        assert words in inspector.error and words in getattr(inspector, region) and inspector.result == 0xC07F
    inspector.act("discard")
    inspector.act("arch", value="gfx1250")
    assert "use s_wait_loadcnt" in inspector.problem and inspector._status["stale"] and inspector.result == 0xC07F
    inspector.act("arch", value="gfx1100")
    assert not inspector.problem and inspector.result["vmcnt"] == 48


def test_it_composes_with_ipywidgets():
    inspector, picker, seen = fv.Inspector(0xC07F), ipywidgets.Dropdown(options=["gfx942", "gfx1100", "gfx950"]), []
    ipywidgets.link((picker, "value"), (inspector, "arch"))
    inspector.observe(lambda change: seen.append(change.new.fields["vmcnt"]), "result")
    picker.value = "gfx1100"
    inspector.value = fv.decode("s_waitcnt", 0x0F70, "gfx942")
    assert seen == [48, 0] and picker.value == "gfx942" and ipywidgets.VBox([picker, inspector])
    inspector.value = fv.decode("s_waitcnt", 0x0F70, "gfx950")
    assert picker.value == inspector.result.arch == "gfx950"


@pytest.mark.parametrize(
    ("encoding", "text", "words"),
    [
        ("buffer_rsrc", "[0, 0, 16777216, 0]", (0, 0, 1 << 24, 0)),
        ("buffer_rsrc", "16777216, 16777216, 16777216, 16777216", (1 << 24,) * 4),
        ("buffer_rsrc", "0xbf800000, 0x7f12, 4096, 0", (0xBF800000, 0x7F12, 4096, 0)),
        ("tdm_group2", "{0x1, 0x2, 0x3, 0x80000000}", (1, 2, 3, 1 << 31)),
        ("tdm_group3", "<4 x i32> <i32 1, i32 2, i32 3, i32 4>", (1, 2, 3, 4)),
        ("tdm_group0", "{1, 2, 3, 4}", (1, 2, 3, 4)),
        ("mode", "0xbf8cc07f", (0xBF8CC07F,)),
    ],
)
def test_the_chosen_encoding_beats_a_guess(encoding, text, words):
    inspector = fv.Inspector()
    inspector.act("encoding", value=encoding)
    type_keys(inspector, "value", text)
    assert (inspector.encoding, inspector.result.words, inspector.error) == (encoding, words, "")


def test_words_are_guessed_at_only_until_an_encoding_is_chosen_and_then_the_guess_is_offered():
    words = "0x1000, 0, 256, 0x27000"
    assert fv.Inspector(words).encoding == "buffer_rsrc"
    inspector = fv.Inspector("s_sleep")
    inspector.act("value", value=words)
    assert (inspector.encoding, box(inspector)) == ("s_sleep", words) and "Read it as buffer_rsrc" in inspector.problem
    inspector.act("read_as", encoding="buffer_rsrc")
    assert inspector.result["num_records"] == 256


def test_each_encoding_keeps_its_value_and_its_gpu():
    inspector = fv.Inspector("s_waitcnt vmcnt(3)", "gfx1100")
    inspector.encoding = "tdm_group1"
    inspector.act("field", name="tile_dim0", value="48")
    inspector.encoding = "tdm_group0"
    assert "16×48 tile" in inspector.main
    inspector.encoding = "s_waitcnt"
    assert (box(inspector), inspector.arch) == ("s_waitcnt vmcnt(3)", "gfx1100")
    inspector.encoding = "tdm_group1"
    assert inspector.result["tile_dim0"] == 48


def test_a_click_keeps_pasted_code_and_can_be_undone():
    code = "__builtin_amdgcn_s_sleep(2);\n__builtin_amdgcn_s_waitcnt(0xc07f); // LDS"
    inspector = fv.Inspector(code, "gfx942", "s_waitcnt")
    inspector.act("flip", bit="8")
    assert box(inspector) == code and "edited" in inspector.main
    assert copied_code(inspector) == "__builtin_amdgcn_s_waitcnt(0xc17f);"
    inspector.act("undo")
    assert inspector.result == 0xC07F and "edited" not in inspector.main
    inspector.act("redo")
    assert inspector.result == 0xC17F


def test_a_tdm_descriptor_is_edited_and_copied_as_one():
    built = fv.tdm_descriptor((8, 64, 64), (2, 16, 64), "bf16", iterate=(3, 4096, 512), global_addr=0x1000)
    inspector = fv.Inspector(built)
    inspector.encoding = "tdm_group2"
    assert inspector.mode == "iterate" and "2×16×64 tile" in inspector.main and "In LDS" in inspector.main
    inspector.act("field", name="iterate_count", value="6")
    assert fv.decode_tdm(*(eval(f"[{line}]") for line in copied_code(inspector).split("\n"))).iterate.copies == 7
    pasted = fv.Inspector(copied_code(inspector), "gfx1250")
    assert copied_code(pasted) == copied_code(inspector)
    inspector.mode = "gather16"
    inspector.encoding = "tdm_group0"
    assert (inspector.result["gather_mode"], inspector.result["global_addr"]) == (1, 0x1000)
    assert fv.Inspector(built.groups[2]).result == built.groups[2]


@pytest.mark.parametrize(
    ("arch", "number", "right"),
    [
        ("gfx1100", 0xC07F, ["s_waitcnt lgkmcnt(0)"]),
        ("gfx942", 3, ["s_waitcnt vmcnt(3)"]),
        ("gfx1201", 0xC07F, ["s_wait_dscnt 0", "s_wait_kmcnt 0"]),
    ],
)
def test_copy_gives_the_fixed_wait_and_a_button_applies_it(arch, number, right):
    inspector = fv.Inspector(number, arch)
    assert assemble(arch, copied_code(inspector).split("\n")) == assemble(arch, right)
    assert 'data-do="fix"' in inspector.main
    inspector.act("fix", number="0")
    assert inspector.result == assemble(arch, right)[0] & 0xFFFF and not inspector.result.findings


@pytest.mark.parametrize(
    ("encoding", "arch", "text", "right"),
    [
        ("buffer_flags", "gfx1030", "0x27000", 0x31027000),
        ("buffer_flags", "gfx1250", "0x27000", 0),
        ("buffer_flags", "gfx942", "0", 0x27000),
        ("buffer_rsrc", "gfx1250", "0x1000, 0, 256, 0x27000", 256 << 57 | 0x1000),
        ("tdm_group0", "gfx1250", "0x40000001, 0, 0, 0", 2 << 126 | 0x80000001),
        ("s_wait_event", "gfx1201", "0", 2),
        ("s_wait_event", "gfx1201", "s_wait_event { export_ready: 1 }", 2),
        ("cache_policy", "gfx1100", "16", 1),
    ],
)
def test_fixes_lead_to_a_value_with_no_warning(encoding, arch, text, right):
    inspector = fv.Inspector(text, arch, encoding)
    offered = copied_code(inspector)
    for _ in range(3):
        if 'data-do="fix"' in inspector.main:
            inspector.act("fix", number="0")
    assert inspector.result == right and "fv-warning" not in inspector.main and copied_code(inspector) == offered


def test_the_code_is_for_the_values_own_gpu_in_the_language_last_chosen():
    inspector = fv.Inspector(fv.buffer_descriptor("gfx1250", 0x1000, 256))
    assert copied_code(inspector) == "0x1000, 0x0, 0x2, 0x0"
    inspector.act("language", value="llvm")
    inspector.value = "__builtin_amdgcn_s_sleep(2);"
    assert copied_code(inspector).startswith("call void")


def test_a_saved_picture_keeps_its_warning(monkeypatch):
    inspector, sent = fv.Inspector(0xC07F, "gfx1100"), []
    monkeypatch.setattr(inspector, "send", lambda _, buffers: sent.extend(buffers))
    inspector.act("save_svg")
    pictures = sent[0].decode(), inspector.result.svg(), fv.decode("s_waitcnt", 0xC07F).svg()
    assert all("0xfc07" in picture for picture in pictures)


def test_controls_are_named_in_words():
    inspector = fv.Inspector("cache_policy")
    labels = re.findall(r'<select[^>]* aria-label="([^"]*)"', inspector.controls + inspector.editor + inspector.detail)
    assert labels == ["Architecture", "Encoding", "Mode", "The same meaning on", "Language"]


@pytest.mark.parametrize(
    ("phrase", "first"),
    [
        ("nontemporal", "cache_policy"),
        ("Non-temporal loads", "cache_policy"),
        ("tensor descriptor", "tdm_group0"),
        ("wait for lds", "s_waitcnt"),
        ("how do I wait for shared memory?", "s_waitcnt"),
        ("out of bounds", "buffer_rsrc"),
        ("multicast", "tdm_group1"),
        ("s_wait_alu", "depctr"),
    ],
)
def test_search_understands_a_phrase(phrase, first):
    assert next(iter(fv.search(phrase))) == first


def test_search_shows_titles_and_says_when_a_word_is_missing():
    inspector = fv.Inspector()
    inspector.act("search", value="workgroup mask zebra")
    assert not fv.search("workgroup mask zebra") and "Nothing matches every word" in inspector.controls
    assert "group 1: shapes, padding" in inspector.controls
    inspector.act("encoding", value="tdm_group1")
    inspector.act("value", value="00020000 00400000 00800000 00080000 00000010 00000040 0 0")
    assert (inspector.arch, inspector.result["tensor_dim1"]) == ("gfx1250", 128)


def test_enter_opens_the_first_match_of_the_current_search():
    inspector = fv.Inspector("s_sleep")
    for phrase, encoding in (("", "s_sleep"), ("zebra", "s_sleep"), ("nontemporal", "cache_policy")):
        inspector.act("search", value=phrase)
        inspector.act("first_match")
        assert (inspector.encoding, inspector.error) == (encoding, "")


def test_a_refused_paste_stays_until_it_is_replaced_or_discarded():
    inspector = fv.Inspector(0xC07F, "gfx942")
    inspector.act("value", value="my paste")
    inspector.act("flip", bit="8")
    inspector.act("field", name="vmcnt", value="1")
    inspector.encoding = "s_sleep"
    assert not inspector.error
    inspector.encoding = "s_waitcnt"
    assert (box(inspector), inspector.result) == ("my paste", 0x0171) and inspector.problem
    inspector.act("discard")
    assert (box(inspector), inspector.error) == ("0x0171", "")
    inspector.act("undo")
    inspector.value = 5
    assert (box(inspector), inspector.error) == ("0x0005", "")


def test_a_click_fills_an_emptied_box():
    inspector = fv.Inspector(0xC07F, "gfx942")
    inspector.act("value", value="")
    inspector.act("flip", bit="8")
    assert (box(inspector), inspector.error) == ("0xc17f", "")


def test_a_refused_field_stays_marked_until_it_changes():
    def marked():
        return set(re.findall(r'aria-label="(\w+)"[^>]*aria-invalid="true"', inspector.main))

    inspector = fv.Inspector(0xC07F, "gfx942")
    type_keys(inspector, "field", "99", name="lgkmcnt")
    type_keys(inspector, "field", "9", name="expcnt")
    type_keys(inspector, "field", "3", name="vmcnt")
    assert marked() == {"lgkmcnt", "expcnt"} and inspector.result == 0x0073
    inspector.act("flip", bit="8")
    assert marked() == {"expcnt"}
    inspector.act("field", name="expcnt", value="7")
    assert not marked() and not inspector.error


def test_each_number_of_a_paste_keeps_its_edits():
    inspector = fv.Inspector("s_waitcnt 0x70\ns_sleep 2\ns_waitcnt 0x72", "gfx942")
    for use in "012":
        inspector.act("use", value=use)
        inspector.act("flip", bit="0")
    for use, bits in (("0", 0x71), ("2", 0x73), ("1", 3), ("0", 0x71)):
        inspector.act("use", value=use)
        assert inspector.result == bits


@pytest.mark.parametrize("language", ["asm", "hip", "flydsl", "mlir", "llvm"])
@pytest.mark.parametrize("encoding", ["tdm_group1", "buffer_rsrc"])
def test_a_descriptors_code_can_be_pasted_back(encoding, language):
    source, inspector = fv.Inspector(encoding, language=language), fv.Inspector(encoding, language=language)
    inspector.act("flip", bit="5")
    inspector.act("value", value=copied_code(source))
    assert not inspector.error and copied_code(inspector) == copied_code(source)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("%d = arith.constant dense<[-1, 2, 16777216, 4]> : vector<4xi32>", (0xFFFFFFFF, 2, 1 << 24, 4)),
        ("dense<7> : vector<4xi32>", (7, 7, 7, 7)),
    ],
)
def test_an_mlir_constant_is_read_as_words(text, words):
    assert fv.Inspector(text, "gfx942", "buffer_rsrc").result.words == words


def test_the_bounds_check_takes_an_accesss_size_and_soffset():
    inspector = fv.Inspector(fv.buffer_descriptor("gfx942", 0x2000, 256), offset=240, size=16)
    assert "In bounds:" in inspector.main
    inspector.act("access", name="soffset", value="8")
    assert "Partly out of bounds:" in inspector.main and "soffset='8'" in inspector.python()


def test_a_matrix_modifier_says_which_gpus_have_no_matrix_unit():
    assert "no matrix instructions" in fv.Inspector(1, "gfx906", "cbsz").main
    assert "no matrix instructions" not in fv.Inspector(1, "gfx908", "cbsz").main
