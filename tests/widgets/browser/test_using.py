"""The widgets in real JupyterLab, with real clicks and keys."""

import urllib.error
import urllib.request

import pytest
from jupyter_lab import KERNEL, ask_kernel, command
from oracles import needs_flydsl
from playwright.sync_api import expect


def test_the_server_wants_its_token(lab):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{lab.url}/api/contents")


@needs_flydsl
def test_the_tour_shows_its_sketch_the_inspector_and_a_race(lab):
    with lab.open("01_tour.ipynb", run=False) as page:
        page.set_viewport_size({"width": 1366, "height": 7000})  # JupyterLab draws only the cells that are in view
        command(page, "notebook:run-all-cells")
        expect(page.get_by_text("Not yet.")).to_be_attached()
        page.locator(".jp-WindowedPanel-outer").evaluate("panel => panel.scrollTo(0, 0)")
        expect(page.locator(".fv-widget[data-ready]")).to_have_count(1)
        expect(page.get_by_text("races with the write").first).to_be_attached()
        expect(page.get_by_alt_text("A workgroup's waves")).to_have_js_property("naturalWidth", 760)
        assert page.evaluate(
            "[...document.querySelectorAll('.fv')].every(view => view.scrollWidth <= view.clientWidth)"
        )


def test_the_inspector_by_mouse_and_keyboard(lab):
    with lab.showing("w = fv.Inspector(0xC07F, 'gfx942'); w") as (page, inspector):
        value = inspector.get_by_label("value", exact=True)
        inspector.locator("[data-bit='8']").click()
        expect(value).to_have_value("0xc17f")
        for key in ("d", "d", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(value).to_have_value("0xc37f")
        expect(page.locator(".jp-Cell")).to_have_count(1)
        value.fill("")
        value.press_sequentially("s_waitcnt vmcnt(17)", delay=15)
        expect(inspector.get_by_label("vmcnt", exact=True)).to_have_value("17")
        expect(value).to_have_value("s_waitcnt vmcnt(17)")
        inspector.get_by_label("lgkmcnt", exact=True).fill("99")
        expect(inspector.locator(".fv-refusal")).to_contain_text("0 to 15")
        with page.expect_download() as download:
            inspector.get_by_text("Save SVG").click()
        assert download.value.path().read_text().startswith("<svg")


def test_a_256_bit_value_survives(lab):
    wide = int("f0e1d2c3b4a59687" * 4, 16)
    with lab.showing("w = fv.Inspector('tdm_group1'); w") as (page, inspector):
        inspector.get_by_label("value", exact=True).fill(hex(wide))
        expect(inspector.get_by_label("workgroup_mask", exact=True)).to_have_value(str(wide & 0xFFFF))
        inspector.locator("[data-bit='0']").click()
        expect(inspector.get_by_label("value", exact=True)).to_have_value(hex(wide ^ 1))
        assert ask_kernel(page, "int(w.result)") == str(wide ^ 1)


@needs_flydsl
def test_the_explorer_follows_typing_and_leads_to_the_other_widgets(lab):
    with lab.showing("fv.Explorer(archs=['gfx942'])") as (page, explorer):
        editor, isa = explorer.locator("textarea").first, explorer.locator("[data-pane='isa gfx942']")
        original = editor.input_value()
        editor.press("Control+End")
        page.keyboard.type("rocdl.s.sleep 7\n")
        page.keyboard.press("Tab")
        expect(isa).to_contain_text("s_sleep 7")
        page.keyboard.type("d d")
        expect(editor).to_have_value(original + "rocdl.s.sleep 7\n    d d")
        expect(explorer.locator(".fv-painted .fv-faulty")).to_contain_text("11")
        expect(isa).to_contain_text("s_sleep 7")
        while (text := editor.input_value()) != original:
            page.keyboard.press("Control+z")
            expect(editor).not_to_have_value(text)
        expect(isa).not_to_contain_text("s_sleep")

        wait = isa.get_by_text("vmcnt(1)")
        wait.hover()
        lit = explorer.locator("[data-pane='rocdl gfx942'] .fv-row", has_text="rocdl.s.waitcnt")
        expect(lit).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        wait.click()
        expect(explorer.locator(".fv-card")).to_contain_text("Retires")
        explorer.get_by_text("Open the Timeline").click()
        timeline = explorer.locator(".fv-widget").first
        timeline.get_by_text("Open the LatencyLab").click()
        expect(timeline.locator(".fv-plot")).to_contain_text("left in flight")


def test_the_timeline_draws_only_what_is_in_view(lab):
    kernel = r"'global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_nop 0\n' * 12_500"
    with lab.showing(f"fv.Timeline({kernel}, 'gfx942', line=40_002)") as (page, timeline):
        timeline.locator(".fv-row[data-line='40006']").click()
        expect(timeline.locator(".fv-card")).to_contain_text("Retires: line 40005")
        page.keyboard.press("ArrowRight")
        expect(timeline.locator(".fv-card")).to_contain_text("Retires: line 40009")
        assert timeline.locator(".fv-row").count() < 2000
        (go_to := timeline.get_by_label("Go to", exact=True)).select_option(index=1)
        expect(timeline.locator(".fv-card")).to_contain_text("Line 1:")
        expect(go_to).to_have_value("")


def test_a_refused_edit_changes_nothing_and_is_marked_at_its_field(lab):
    with lab.showing("w = fv.Inspector('tdm_group1'); w") as (page, inspector):
        box = inspector.get_by_label("tile_dim0", exact=True)
        for typed, words, stays in (("0x20", None, 32), ("70000", "0 to 65535", 32), ("", "needs a value", 32)):
            box.select_text()
            page.keyboard.type(typed, delay=40) if typed else page.keyboard.press("Delete")
            if words:
                expect(inspector.locator(".fv-refusal")).to_contain_text(words)
                expect(inspector.locator(".fv-refusal")).to_be_in_viewport(ratio=1)
            expect(inspector.locator(".fv-sentence")).to_contain_text(f"16×{stays} tile")
            expect(box).to_have_value(typed)
            assert ask_kernel(page, "w.result['tile_dim0']") == str(stays)


def test_nothing_moves_under_the_pointer(lab):
    places = (
        "root => [...root.querySelectorAll('.fv-bit, .fv-field input, textarea')].map(e => e.getBoundingClientRect().y)"
    )
    with lab.showing("fv.Inspector(0xFFFF, 'gfx1100')") as (page, inspector):
        inspector.evaluate("root => root.scrollIntoView()")
        before, number = inspector.evaluate(places), 0xFFFF
        for bit in (15, 9, 0, 13, 12, 11, 10, 8, 7):  # the sentence grows, and warnings come and go
            inspector.locator(f"[data-bit='{bit}']").click()
            number ^= 1 << bit
            expect(inspector.get_by_label("value", exact=True)).to_have_value(f"{number:#06x}")
            assert inspector.evaluate(places) == before
        for label in ("vmcnt", "value"):
            inspector.get_by_label(label, exact=True).fill("99\n" * 9 if label == "value" else "99")
            expect(inspector.get_by_label(label, exact=True)).to_have_attribute("aria-invalid", "true")
            assert inspector.evaluate(places) == before
        page.keyboard.press("Control+z")
        expect(inspector.get_by_label("value", exact=True)).to_have_value(f"{number:#06x}")


@needs_flydsl
def test_what_a_click_opens_is_on_screen(lab):
    with lab.showing("fv.Explorer()") as (page, explorer):
        explorer.locator("[data-pane='rocdl gfx942'] .fv-magic").first.click()
        expect(explorer.get_by_role("dialog")).to_be_in_viewport(ratio=0.99)
        page.keyboard.press("Escape")
        expect(explorer.get_by_role("dialog")).to_have_count(0)
        explorer.locator("[data-pane='isa gfx942']").get_by_text("vmcnt(1)").click()
        explorer.get_by_text("Open the Timeline").click()
        timeline = explorer.locator(".fv-Timeline")
        expect(timeline.locator(".fv-card")).to_be_in_viewport(ratio=0.99)
        timeline.get_by_text("Open in the Inspector").click()
        timeline.get_by_text("By GPU").click()
        expect(timeline.locator(".fv-sheet tr").nth(3)).to_be_in_viewport()


def occupy_kernel(page, seconds):
    page.evaluate(f"void {KERNEL}.requestExecute({{code: 'import time; time.sleep({seconds})'}})")


@needs_flydsl
def test_undo_and_redo_in_a_box_are_the_widgets_own(lab):
    with lab.showing("fv.Explorer('rocdl.s.sleep 1')") as (page, explorer):
        editor = explorer.locator("textarea")
        editor.press("Control+End")
        page.keyboard.type("\n// one\n// two")
        page.keyboard.press("Backspace")
        texts = [f"rocdl.s.sleep 1{end}" for end in ("\n// one\n// tw", "\n// one\n// two", "\n// one\n")]
        for key, steps in (("Control+z", texts[1:]), ("Control+Shift+z", texts[1::-1])):
            for text in steps:
                page.keyboard.press(key)
                expect(editor).to_have_value(text)
        page.keyboard.type("!")
        expect(editor).to_have_value(f"{texts[0]}!")
        explorer.get_by_label("Example").select_option("Split counters")
        expect(editor).not_to_have_value(f"{texts[0]}!")
        editor.press("Control+z")
        expect(editor).to_have_value(f"{texts[0]}!")


def test_enter_and_copy_wait_for_what_was_typed(lab):
    with lab.showing("fv.Inspector('s_sleep')") as (page, inspector):
        search, value = inspector.get_by_label("Search"), inspector.get_by_label("value", exact=True)
        search.fill("nontemporal")
        expect(inspector.locator(".fv-match").first).to_contain_text("cache_policy")
        occupy_kernel(page, 1)
        search.fill("wait for lds")
        search.press("Enter")
        expect(inspector.get_by_label("Encoding", exact=True)).to_have_value("s_waitcnt")
        for text, delay, words in (
            ("s_waitcnt vmcnt(5)", 1, "✓ Copied"),
            ("nonsense", 0, "has an error"),
            ("s_waitcnt vmcnt(6)", 5, "has not heard"),
        ):
            occupy_kernel(page, delay)
            value.fill(text)
            inspector.get_by_text("Copy code").click()
            expect(inspector.locator(".fv-toast")).to_contain_text(words)
            assert page.evaluate("navigator.clipboard.readText()") == "s_waitcnt vmcnt(5)"


@needs_flydsl
def test_the_keyboard_goes_through_menus_and_round_the_editor(lab):
    with lab.showing("w = fv.Explorer(archs='gfx942'); w") as (page, explorer):
        targets, editor = explorer.get_by_label("Targets", exact=True), explorer.locator("textarea")
        for key in ("ArrowDown", "Escape", "End", "ArrowUp"):
            targets.press(key)
        arch = targets.input_value()
        assert ask_kernel(page, "w.archs") == "['gfx942']"
        targets.press("Enter")
        expect(explorer.locator("[data-do=drop_arch]")).to_have_text(["gfx942 ✕", f"{arch} ✕"])
        expect(targets).to_have_value("")
        for key, reached in (("Shift+Tab", "[data-do=run]"), ("Tab", "[data-do=stage]"), ("Enter", "textarea")):
            editor.press("Escape")
            page.keyboard.press(key)
            expect(explorer.locator(reached).first).to_be_focused()


def test_run_keeps_the_focus(lab):
    with lab.showing("fv.LatencyLab()") as (_, widget):
        (run := widget.get_by_role("button", name="Run", exact=True)).press("Enter")
        expect(widget.locator("[data-do=toggle]")).to_have_count(2)
        expect(run).to_be_focused()


@needs_flydsl
@pytest.mark.parametrize("width", [900, 1366])
def test_nothing_is_clipped_or_covered(lab, width):
    cells = "fv.Inspector(0xC07F, 'gfx1100')", "fv.Inspector('tdm_group1')", "fv.Timeline()"
    with lab.open(lab.new_notebook(*cells, "fv.Explorer()", "fv.LatencyLab()")) as page:
        page.set_viewport_size({"width": width, "height": 768})
        expect(widgets := page.locator(".fv-widget[data-ready]")).to_have_count(5)
        inspector, tdm, _, explorer, latency_lab = widgets.all()
        clipped = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight + 1).map(box => box.textContent)"
        assert not page.locator(".fv-verdict > div, .fv-Timeline .fv-card").evaluate_all(clipped)
        assert tdm.locator(".fv-descriptor svg").bounding_box()["width"] > 400

        for widget in (inspector, tdm, explorer):
            widget.locator("textarea").fill("nonsense")
        latency_lab.locator("[data-name=loads]").fill("nonsense")
        for widget in (inspector, tdm, explorer, latency_lab):
            error = widget.locator(".fv-problem > *").bounding_box()
            where = {explorer: ".fv-result", latency_lab: ".fv-main"}.get(widget, ".fv-main .fv-sentence")
            result = widget.locator(where).bounding_box()
            is_beside = error["x"] >= result["x"] + result["width"] or error["x"] + error["width"] <= result["x"]
            assert is_beside or error["y"] + error["height"] <= result["y"]
