"""What must hold of every layout."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import flyviz as fv
from flyviz.encodings.examples import example
from flyviz.encodings.families import ENCODINGS
from flyviz.targets import GENERATIONS

CASES = [
    (layout, next(gpu for each, gpu in GENERATIONS.items() if each in on))
    for kind in ENCODINGS.values()
    for on, layout in kind.layouts
]


def test_fields_never_overlap_or_overrun():
    for layout, _ in CASES:
        bits = [bit for field in layout.fields for high, low in field.ranges for bit in range(low, high + 1)]
        assert len(bits) == len(set(bits)) and max(bits) < layout.width, layout.encoding
        assert len({field.name for field in layout.fields}) == len(layout.fields)
        assert layout.source and all(field.meaning for field in layout.fields)


@given(st.randoms(use_true_random=True))
def test_encode_and_decode_are_inverses(random):
    for layout, gpu in random.sample(CASES, 40):
        fields = {field.name: random.randint(0, field.max) for field in layout.fields if field.name != "kind"}
        value = fv.encode(layout.encoding, gpu, mode=layout.mode, **fields)
        again = fv.decode(layout.encoding, int(value), gpu, layout.mode)
        assert fields.items() <= again.fields.items()
        assert fv.encode(layout.encoding, gpu, mode=layout.mode, **again.fields) == value


def test_a_value_that_does_not_fit_is_refused_with_its_range():
    for layout, gpu in CASES:
        for field in layout.fields:
            for bad in (-1, field.max + 1):
                with pytest.raises(fv.FlyvizError, match=f"{field.name} takes 0 to {field.max}"):
                    fv.encode(layout.encoding, gpu, mode=layout.mode, **{field.name: bad})
        with pytest.raises(fv.FlyvizError, match="does not fit"):
            fv.decode(layout.encoding, 1 << layout.width, gpu, layout.mode)


def test_no_label_leaves_its_picture():
    for layout, gpu in CASES:
        picture = ElementTree.fromstring(fv.decode(layout.encoding, -1, gpu, layout.mode).svg())
        for text in picture.iter("{http://www.w3.org/2000/svg}text"):
            if text.get("text-anchor") is None:
                length = len(text.text) * 0.603 * float(text.get("font-size", 11))
                assert float(text.get("x")) + length <= float(picture.get("width")), text.text


def test_every_example_is_quiet_and_every_port_answers():
    for layout, gpu in CASES:
        value = example(layout.encoding, gpu, layout.mode)
        assert [each.kind for each in value.findings if each.severity != "note"] in ([], ["operand-ignored"])
        assert value.sentence in str(value) and value.sentence in value.markdown() and value._repr_html_()
        for there in GENERATIONS.values():
            try:
                ported = fv.port(value, there)
            except fv.FlyvizError as refusal:
                assert there.name in str(refusal) or "Unknown value" in str(refusal) or "does not fit" in str(refusal)
            else:
                assert {each.arch for each in ported.values} <= {there.name}
                assert all(isinstance(ported.code(name), str) for name in ("asm", "hip", "flydsl", "mlir", "llvm"))


@pytest.mark.parametrize(
    ("name", "arch", "words"),
    [
        ("s_waitcnt", "gfx1250", "use s_wait_loadcnt"),
        ("s_wait_loadcnt", "gfx942", "use s_waitcnt vmcnt"),
        ("s_wait_dscnt", "gfx1100", "use s_waitcnt lgkmcnt"),
        ("s_waitcnt_vscnt", "gfx1201", "s_wait_storecnt"),
        ("s_wait_event", "gfx1250", "no exports"),
        ("buffer_rsrc", "gfx1310", "unknown"),
        ("s_waitcount", "gfx942", "nearest are: s_waitcnt"),
    ],
)
def test_a_missing_encoding_names_what_replaces_it(name, arch, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.decode(name, 0, arch)


def test_disputes_reach_the_user():
    for name, arch in [("s_wait_event", "gfx1201"), ("tdm_group0", "gfx1250"), ("s_nop", "gfx1201")]:
        assert "Sources disagree" in str(fv.decode(name, 2, arch))
