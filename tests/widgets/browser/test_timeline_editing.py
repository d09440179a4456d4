"""The Timeline's edits and its time view, with real clicks, keys and drags."""

from jupyter_lab import ask_kernel, wait_for_kernel
from playwright.sync_api import expect

import flyviz as fv
from flyviz.views import review

MFMAS = "v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[4:5], a[0:15]\n" * 6
LATE = f"""\
s_mov_b32 s8, 16
.Lloop:
{MFMAS}v_add_u32 v0, 4, v0
global_load_dword v1, v0, s[0:1] ; the next
s_waitcnt vmcnt(0)
v_add_f32 v6, v6, v1
s_sub_i32 s8, s8, 1
s_cmp_gt_i32 s8, 0
s_cbranch_scc1 .Lloop
s_endpgm
"""
CELL = f"timeline = fv.Timeline({LATE!r}, 'gfx942'); timeline"


def row(timeline, line):
    return timeline.locator(f".fv-row[data-line='{line}']")


def test_keys_move_a_load_and_a_reload_keeps_it(lab):
    with lab.showing(CELL) as (page, timeline):
        row(timeline, 10).click()
        page.keyboard.press("Alt+ArrowUp")
        expect(row(timeline, 9)).to_contain_text("moved from line 10")
        expect(timeline.locator(".fv-move-note")).to_contain_text("Moved with it")
        page.keyboard.press("Alt+Shift+ArrowUp")
        expect(row(timeline, 4)).to_contain_text("global_load_dword")
        expect(timeline.locator(".fv-against")).to_contain_text("cycles a trip, modelled")
        timeline.evaluate("widget => widget.scrollIntoView()")
        for part in (".fv-against", ".fv-tools", ".fv-code", ".fv-card h4"):
            expect(timeline.locator(part)).to_be_in_viewport(ratio=0.99)
        with page.expect_download() as download:
            timeline.get_by_text("Save .s").click()
        assert download.value.path().read_text().split("\n")[3].endswith("; the next")
        page.keyboard.press("Control+z")
        expect(row(timeline, 9)).to_contain_text("global_load_dword")
        page.keyboard.press("Control+s")
        expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
        page.reload()
        wait_for_kernel(page)
        expect(row(page, 9)).to_contain_text("moved from line 10")


def test_a_drag_moves_and_escape_gives_it_up(lab):
    with lab.showing(CELL) as (page, timeline):
        timeline.evaluate("widget => widget.scrollIntoView()")
        for gives_up in (True, False):
            row(timeline, 10).locator("u").hover()
            page.mouse.down()
            row(timeline, 5).hover(position={"x": 90, "y": 3})
            expect(row(timeline, 5)).to_have_attribute("data-drop", "before")
            if gives_up:
                page.keyboard.press("Escape")
            page.mouse.up()
            expected = "[]" if gives_up else "['move 9 10 before 5']"
            expect(timeline.locator(".fv-edited")).to_have_count(0 if gives_up else 2)
            assert ask_kernel(page, "timeline.edits") == expected


def test_a_typed_count_breaks_the_kernel_and_a_click_mends_it(lab):
    with lab.showing(CELL) as (page, timeline):
        box = timeline.get_by_label("vmcnt", exact=True)
        box.select_text()
        page.keyboard.type("99")
        expect(timeline.locator(".fv-refusal")).to_contain_text("from 0 to 63")
        page.keyboard.press("Backspace")
        expect(timeline.locator(".fv-against")).to_contain_text("1 new error")
        expect(box).to_be_focused()
        timeline.locator(".fv-editor .fv-fix").first.click()
        expect(timeline.locator(".fv-against")).to_contain_text("No new error")
        row(timeline, 11).click()
        page.keyboard.press("Delete")
        expect(row(timeline, 12)).to_contain_text("v_add_f32")
        timeline.get_by_label("Insert above").select_option("s_barrier")
        expect(row(timeline, 11)).to_contain_text("s_barrier")
        timeline.get_by_label("Threads", exact=True).press_sequentially("128")
        timeline.get_by_role("button", name="Time", exact=True).click()
        expect(timeline.locator(".fv-waves")).to_contain_text("waves 0–1")


def test_the_time_view_zooms_pans_and_leads_to_a_line(lab):
    with lab.showing(CELL.replace("'gfx942'", "'gfx942', view='time', line=3")) as (page, timeline):
        picture = timeline.locator(".fv-waves")
        expect(picture).to_contain_text("trip 8")
        picture.locator("rect[data-line='11']").first.click()
        expect(timeline.locator(".fv-card")).to_contain_text("Line 11:")
        page.keyboard.press("-")
        expect(picture).to_contain_text("trip 10")
        page.mouse.down()
        page.mouse.move(picture.bounding_box()["x"] - 100, picture.bounding_box()["y"] + 40, steps=3)
        page.mouse.up()
        expect(picture).not_to_contain_text("trip 8")
        timeline.get_by_text("Whole kernel").click()
        expect(timeline.get_by_text("Whole kernel")).to_have_attribute("aria-pressed", "true")
        picture.hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, -400)
        expect(timeline.get_by_text("Whole kernel")).to_have_attribute("aria-pressed", "false")


def test_a_wait_lights_its_own_bars(lab):
    with lab.showing("fv.Timeline(line=13)") as (_, timeline):
        own, other = (timeline.locator(f"path[data-of^='{line} ']").first for line in (15, 18))
        expect(own).to_have_css("opacity", "1")
        expect(other).to_have_css("opacity", "0.4")
        row(timeline, 16).click()
        expect(other).to_have_css("opacity", "1")


def test_a_link_in_the_page_leaves_its_row_clear_of_the_header(lab, tmp_path):
    (tmp_path / "k.html").write_text(review.page(fv.explain(LATE.replace("s_endpgm", MFMAS * 40), "gfx942"), "k.s"))
    with lab.browser.new_page() as page:
        page.goto(f"{(tmp_path / 'k.html').as_uri()}#L120")
        header, target = (page.locator(part).first for part in (".fv-lane-names", "#L120"))
        expect(target).to_be_in_viewport()
        assert target.bounding_box()["y"] >= header.bounding_box()["y"] + header.bounding_box()["height"]
        expect(page.locator(".fv-legend").first).to_contain_text("may be retired")
