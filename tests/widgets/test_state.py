"""A widget's state decides all that it shows, and its Python makes that state again."""

import ast
import re
from dataclasses import replace
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import needs_flydsl

import flyviz as fv
from flyviz.encodings.families import ENCODINGS
from flyviz.targets import GENERATIONS
from flyviz.widgets import recipes


def recreated(widget):
    statement, expression = widget.python().split("\n\n", 1)
    names = {}
    exec(statement, names)
    return eval(expression, names)


def page(widget):
    regions = widget.controls, widget.editor, widget.problem, widget.main, widget.detail, widget.extras
    return [re.sub(r"\b[pm][0-9a-f]{10}\b", "", region) for region in regions]  # matplotlib's ids are random


def action(do, **data):
    return st.tuples(
        st.just(do), st.fixed_dictionaries({key: st.sampled_from(list(values)) for key, values in data.items()})
    )


TEXTS = [
    *("0xc07f", "3", "1 << 4", "nonsense", "", "BF8CC07F BF800000", "{1, 2, 3, 0x80000000}", "0, 0, 256, 0x27000"),
    *("s_waitcnt vmcnt(1)\ns_sleep 2\ns_waitcnt 0", "s_wait_loadcnt 3", "amdgpu.memory_counter_wait load(1)"),
    *("__builtin_amdgcn_s_sleep(n);", "global_load_dword v1, v0, s[0:1] sc1", " ".join(["00000001"] * 20)),
]
INSPECTOR_ACTIONS = st.one_of(
    action("value", value=TEXTS),
    action("arch", value=[gpu.name for gpu in GENERATIONS.values()]),
    action("encoding", value=ENCODINGS),
    action("encoding", value=["tdm_group0", "tdm_group1", "tdm_group2", "tdm_group3", "ds_swizzle", "buffer_rsrc"]),
    action("field", name=["vmcnt", "lgkmcnt"], value=["1", "99"]),
    action("discard"),
    action("flip", bit=["0", "3", "6"]),
    action("mode", value=["", "store", "iterate", "gather32", "quad"]),
    action("language", value=["hip", "mlir"]),
    action("port_to", value=["gfx1100", "gfx1250", ""]),
    action("search", value=["lds", ""]),
    action("undo"),
)


@settings(max_examples=400)
@given(st.lists(INSPECTOR_ACTIONS, max_size=8))
def test_an_inspector_after_any_edits(actions):
    inspector = fv.Inspector()
    opening = page(inspector)
    for do, data in actions:
        inspector.act(do, **data)
        assert "which is a bug" not in inspector.error
    twin = recreated(inspector)
    if inspector.error:  # a refused choice, and the last good result, are no part of the state
        typed = inspector.state.refused.get(inspector.encoding, inspector.state.entry.text)
        assert twin.arch == inspector.arch and f"\n{escape(typed)}</textarea>" in twin.editor
    else:
        assert page(twin) == page(inspector) and twin.result == inspector.result
    for _ in actions:
        inspector.act("undo")
    assert page(inspector) == opening
    inspector.close()
    twin.close()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_opens_on_every_gpu_that_has_it(encoding):
    inspector = fv.Inspector(encoding)
    for generation, gpu in GENERATIONS.items():
        inspector.arch = gpu.name
        assert bool(inspector.error) == (generation not in ENCODINGS[encoding].on) and "a bug" not in inspector.error


def test_refused_texts_and_every_edit_of_a_paste_are_in_the_python():
    inspector = fv.Inspector("s_waitcnt vmcnt(1)\ns_waitcnt vmcnt(2)", "gfx942")
    inspector.act("flip", bit="2")
    inspector.act("use", value="1")
    inspector.act("flip", bit="3")
    inspector.act("field", name="vmcnt", value="99")
    inspector.act("value", value="my long paste")
    twin = recreated(inspector)
    assert twin.state == inspector.state and page(twin) == page(inspector) and "my long paste" in twin.editor


@needs_flydsl
def test_an_explorer_with_a_card_and_followers():
    explorer = fv.Explorer()
    explorer.act("typed", value=explorer.source + '// \\ """ "')
    explorer.act("add_arch", value="gfx1100")
    explorer.act("stage", stage="llvm")
    explorer.wait()
    card = {"encoding": "s_waitcnt", "bits": "0x0f71", "arch": "gfx942", "line": "14"}
    for do, data in (("bits", card), ("timeline", {}), ("bits", card)):
        explorer.act(do, **data)
    explorer.follower.act("inspect")
    twin = recreated(explorer)
    assert page(twin) == page(explorer) and "Retires" in twin.detail
    assert (twin.follower.line, twin.follower.follower.result) == (14, 0x0F71)


def test_a_timeline_of_a_text_or_a_file(tmp_path):
    (tmp_path / "k.s").write_text(fv.Timeline().result.listing.text)
    for timeline in (fv.Timeline(), fv.Timeline(fv.explain(tmp_path / "k.s"))):
        timeline.act("step", by="1", to="wait")
        assert page(recreated(timeline)) == page(timeline)
    assert "k.s" in timeline.python()


def test_a_lab_with_runs_from_everywhere(tmp_path):
    modelled = fv.measure("hiding", "model:gfx942", work=[0, 8])
    measured = replace(modelled, provenance="measured", device={"name": "a card", "arch": "gfx942"})
    lab = fv.LatencyLab(modelled.save(tmp_path / "a.json"), measured)
    lab.act("sweep", name="work", value="0..3")
    lab.run()
    lab.device = fv.Model.of("gfx1100").assuming({"L2": 300})
    lab.run()
    lab.act("toggle", number="0")
    twin = recreated(lab)
    assert page(twin) == page(lab) and twin.runs[1] == measured and twin.run().rows == lab.result.rows


def test_a_packed_study_that_was_cut_short_is_refused():
    with pytest.raises(fv.FlyvizError, match="damaged"):
        fv.Study.unpack(fv.measure("counters", "model:gfx942").packed()[:-40])


@settings(max_examples=1000)
@given(st.text("\"'\\\n\r\t a\0é\u2028"))
def test_any_text_stays_text_in_python(text):
    assert ast.literal_eval(recipes.literal(text)) == text
