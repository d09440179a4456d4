"""Tuples of results show as tables, and stay tuples."""

import pytest

import flyviz as fv

KERNEL = """\
s_mov_b32 s6, 256
s_mov_b32 s7, 0x27000
again:
buffer_load_dword v1, v0, s[4:7], 0 offen
s_waitcnt vmcnt(0)
ds_write_b32 v0, v1
s_barrier
ds_read_b32 v2, v0
v_add_f32 v3, v2, v2
s_cbranch_scc1 again
s_endpgm
"""


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("descriptors", "s[4:7]"),
        ("waits", "s_waitcnt vmcnt(0)"),
        ("loads", "(modelled)"),
        ("barriers", "s_barrier"),
        ("lds_accesses", "ds_read_b32 v2, v0"),
        ("loops", "again"),
        ("findings", "read-while-pending"),
    ],
)
def test_a_reports_tuples_have_a_row_for_each_result(name, words):
    records = getattr(fv.explain(KERNEL, "gfx942", threads=64), name)
    html = records._repr_html_()
    assert html.count("<tr>") == len(records) + 1 and words in html and words in repr(records)
    assert records == tuple(records)


def test_a_long_table_counts_what_it_leaves_out_and_an_empty_one_is_brief():
    report = fv.explain("s_load_dword s2, s[0:1], 0\ns_waitcnt lgkmcnt(0)\n" * 70, "gfx942")
    assert repr(report.waits).endswith("and 20 more") and repr(report.races) == "()"
