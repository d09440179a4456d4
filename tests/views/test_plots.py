"""What `savefig` writes, judged from the files' own bytes."""

import io
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.image import imread
from views.geometry import faults_of, legend_of
from views.sample_runs import modelled, noisy

import flyviz as fv

pytestmark = pytest.mark.filterwarnings("error")
WAIT = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_add_f32 v3, v1, v1"


def saved(figure, format, **options):
    figure.savefig(file := io.BytesIO(), format=format, **options)
    return file.getvalue()


def font_types(pdf):
    return set(re.findall(rb"/Subtype /(Type\d|CIDFontType\d|TrueType)", pdf))


def svg_words(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("result", [lambda: modelled("counters"), lambda: fv.explain(WAIT, "gfx942")])
def test_a_pdf_embeds_truetype_and_no_setting_changes(result):
    before = dict(matplotlib.rcParams.copy())
    pdf = saved(result().plot(), "pdf")
    assert font_types(pdf) == {b"Type0", b"CIDFontType2"} and b"/FontFile2" in pdf
    assert dict(matplotlib.rcParams.copy()) == before


def test_figures_drawn_in_threads_leave_the_settings_alone():
    study, before = modelled("custom"), dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(3) as pool:
        pdfs = list(pool.map(lambda _: saved(study.plot(), "pdf"), range(3)))
    assert not any(b"Type3" in font_types(pdf) for pdf in pdfs)
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_page_among_others_is_in_the_fonts_that_its_file_embeds():
    with PdfPages(file := io.BytesIO()) as pages, matplotlib.rc_context({"pdf.compression": 0}):
        pages.savefig(modelled("custom").plot())
    assert font_types(file.getvalue()) == {b"Type3"}
    assert not re.search(rb"\(\x00[a-z]", file.getvalue().partition(b"endstream")[0])  # TrueType's codes have two bytes


def test_the_users_settings_do_not_reach_the_figure():
    study = modelled("hiding")
    plain = saved(study.plot(), "png", dpi=50)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "lines.linewidth": 9, "xtick.labelsize": 40}):
        assert saved(study.plot(), "png", dpi=50) == plain


def test_a_png_has_the_width_asked_for_at_a_printers_resolution():
    png = saved(modelled("custom").plot(width=3.5), "png")
    assert struct.unpack(">I", png[16:20]) == (3.5 * 300,)


def test_a_figure_that_the_user_shrinks_is_still_not_cut():
    figure = modelled("working_set").plot()
    figure.set_size_inches(3, 3)
    assert not [fault for fault in faults_of(figure) if not fault.startswith("cut")]
    pixels = imread(io.BytesIO(saved(figure, "png", dpi=50)))
    assert pixels[:, -1].min() == pixels[-1].min() == pixels[0].min() == 1


@pytest.mark.parametrize("name", ["_first", r"$5 or $\frac{", "<script>&amp; #1c1c1c", "µs, naïve, кэш"])
def test_a_name_stays_text(name):
    figure = modelled("custom").named(name).plot()
    assert f"{name} (gfx942), modelled" in svg_words(saved(figure, "svg"))
    assert f"{name} (gfx942), modelled" in svg_words(re.search(r"(?s)<svg.*</svg>", figure.html())[0])


def test_characters_that_no_font_has_still_tell_runs_apart():
    first, second = (noisy(modelled("hiding"), 1, name) for name in ("\U00013000\x00", "\U00013001\x00"))
    figure = first.plot(second)
    assert [words[:17] for words in legend_of(figure)[:2]] == ["[U+13000][U+0000]", "[U+13001][U+0000]"]
    assert svg_words(saved(figure, "svg")) and saved(figure, "pdf")


def test_in_a_notebook_ink_and_paper_follow_the_theme():
    html = noisy(modelled("counters"), 1).plot(modelled("counters")).html()
    assert not re.search(r"#(1c1c1c|ffffff|000000)", re.sub(r"var\([^)]*\)", "", html))
