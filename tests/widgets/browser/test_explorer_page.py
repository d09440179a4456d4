"""The Explorer's layout, links and files, in JupyterLab."""

from oracles import needs_flydsl
from playwright.sync_api import expect

pytestmark = needs_flydsl

UNLIT = "rgba(0, 0, 0, 0)"
KERNELS = """\
import flydsl.compiler as flyc
import flydsl.expr as fx

def build(left):
    @flyc.kernel
    def double(a: fx.Tensor):
        x = a[fx.thread_idx.x]
        fx.rocdl.s_waitcnt(vmcnt=0, lgkmcnt=left)
        a[fx.thread_idx.x] = x + x

    @flyc.jit
    def launch(a: fx.Tensor):
        double(a).launch(grid=(1, 1, 1), block=(64, 1, 1))

    return launch
"""


def test_a_followed_file_stands_beside_its_result_and_a_finding_leads_to_its_line(lab, tmp_path):
    (file := tmp_path / "k.mlir").write_text("%x = memref.load %a[%i] : memref<256xf32>\n")
    with lab.showing(f"fv.Explorer({str(file)!r}, 'gfx1100', stages='rocdl llvm isa')") as (_, explorer):
        editor, result = explorer.locator("textarea"), explorer.locator(".fv-result")
        for part in (editor, result, explorer.locator(".fv-remarks")):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert editor.bounding_box()["x"] + editor.bounding_box()["width"] < result.bounding_box()["x"]
        assert explorer.locator(".fv-wrapped").evaluate_all(
            "panes => panes.map(p => p.scrollWidth - p.clientWidth)"
        ) == [0, 0]

        file.write_text("// far down\n" * 80 + "rocdl.s.waitcnt 0xc07f\n")
        explorer.get_by_role("button", name="line 81").first.click()
        expect(explorer.locator(".fv-painted .fv-marked")).to_contain_text("0xc07f")
        expect(explorer.locator(".fv-painted .fv-marked")).to_be_in_viewport()
        expect(editor).to_be_focused()


def test_enter_runs_a_call_and_an_imported_file_is_linked_both_ways(lab, tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "k.py").write_text("from kernels import build\n")
    with lab.showing(f"fv.Explorer({str(tmp_path / 'k.py')!r}, run=False)") as (page, explorer):
        explorer.get_by_label("Call", exact=True).fill("build(5)")
        editor_height = explorer.locator("textarea").bounding_box()["height"]
        page.keyboard.press("Enter")
        wait = explorer.locator("[data-pane='isa gfx942'] .fv-row", has_text="lgkmcnt(5)")
        asked = explorer.locator("[data-pane=files] .fv-row", has_text="s_waitcnt")
        wait.hover()
        expect(asked).not_to_have_css("background-color", UNLIT)
        expect(asked).to_be_in_viewport()
        assert explorer.locator("textarea").bounding_box()["height"] == editor_height
        explorer.get_by_role("button", name="Pin", exact=True).click()
        expect(explorer.locator(".fv-diff")).to_contain_text("None of 1 region changed")
        expect(wait).to_have_css("background-color", UNLIT)
        asked.hover()
        expect(wait).not_to_have_css("background-color", UNLIT)
