"""Nothing that is typed or clicked is lost, in any of the four widgets, whatever happens to the page or the kernel."""

import contextlib
import json
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

import nbformat
import pytest
from jupyter_lab import KERNEL, PLAIN_HTTP, ask_kernel, command, wait_for_kernel, wait_until_saved
from oracles import needs_flydsl
from playwright.sync_api import expect

pytestmark = needs_flydsl


class Work(NamedTuple):
    """Something done in a widget: what was typed into which control, and words that only its result has."""

    code: str
    control: str
    typed: str
    result: str
    then: Callable = lambda widget: None

    def do(self, widget):
        if self.typed:
            widget.locator(self.control).fill(self.typed)
        self.then(widget)
        self.check(widget)

    def check(self, widget):
        if self.typed:
            expect(widget.locator(self.control)).to_have_value(self.typed)
        expect(widget).to_contain_text(self.result)


def run_on_an_mi210(widget):
    widget.get_by_label("Device").select_option("model:gfx90a")
    widget.get_by_role("button", name="Run", exact=True).click()


def delete_a_wait(widget):
    widget.locator(".fv-row[data-line='25']").click()
    expect(widget.locator(".fv-card")).to_contain_text("Line 25:")
    widget.get_by_role("button", name="Delete", exact=True).click()


WORK = {
    "Inspector": Work("fv.Inspector()", "textarea[data-do]", "s_waitcnt vmcnt(17) ; mine", "at most 17"),
    "Explorer": Work("fv.Explorer()", "textarea[data-do]", "rocdl.s.sleep 23 // mine", "s_sleep"),
    "Timeline": Work("fv.Timeline()", ".fv-code", "", "lgkmcnt(0) was above", delete_a_wait),
    "LatencyLab": Work("fv.LatencyLab()", "[data-name=loads]", "3, 5", "MI210 (gfx90a), modelled", run_on_an_mi210),
}


def widgets(page):
    return [(work, page.locator(f".fv-{kind}[data-ready]").first) for kind, work in WORK.items()]


@contextlib.contextmanager
def worked_in(lab, **options):
    name = lab.new_notebook(*(work.code for work in WORK.values()))
    with lab.open(name, **options) as page:
        for work, widget in widgets(page):
            work.do(widget)
        yield page, lab.folder / name


def pictures(path):
    """Each cell's still, with its images' text."""
    cells = nbformat.read(path, 4).cells
    return [unquote("".join(output["data"]["text/html"] for output in cell.outputs)) for cell in cells]


def save(page, path):
    def is_current():
        stills = zip(WORK.values(), pictures(path), strict=True)
        return all(work.result in still and work.typed in still for work, still in stills)

    before = path.stat().st_mtime_ns
    command(page, "docmanager:save")
    wait_until_saved(page, path, lambda: path.stat().st_mtime_ns != before and is_current())


def reload(page):
    page.reload()
    wait_for_kernel(page)


def pasted(page):
    """What the clipboard holds, by the only way that a page on plain http has to see it."""
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {id: 'pad'})).focus()")
    page.keyboard.press("Control+v")
    return page.locator("#pad").evaluate("pad => (pad.remove(), pad.value)")


def copied_python(page, widget):
    widget.get_by_role("button", name="Copy as Python", exact=True).click()
    expect(widget.get_by_text("✓ Copied")).to_be_visible()
    page.keyboard.press("Escape")
    return pasted(page)


def check_recreates(work, code):
    *statements, expression = code.partition("\n")
    names = {}
    exec("".join(statements), names)
    twin = eval(expression.strip(), names)
    still = unquote(twin._repr_mimebundle_()[0]["text/html"])
    assert work.result in still and work.typed in still


def check_gone(page):
    for work, widget in widgets(page):
        work.check(widget)
        expect(widget.get_by_role("status").first).to_contain_text("kernel is gone")
        expect(widget.locator(".fv-main")).not_to_have_css("opacity", "1")
        if work.typed:
            widget.locator(work.control).select_text()
            page.keyboard.press("Control+c")
            assert pasted(page) == work.typed
        check_recreates(work, copied_python(page, widget))
    expect(page.get_by_text("model not found")).to_have_count(0)


def test_a_saved_notebook_holds_the_work_and_a_reload_goes_on_from_it(lab):
    with worked_in(lab) as (page, path):
        save(page, path)
        assert path.stat().st_size < 1_000_000
        nbformat.validate(nbformat.read(path, 4))
        reload(page)
        for work, widget in widgets(page):
            work.check(widget)
            expect(widget).to_have_attribute("data-kernel", "live")
        (editor := page.locator(".fv-Explorer textarea")).press("Control+End")
        page.keyboard.type("\nrocdl.s.setprio 2")
        expect(page.locator("[data-pane='isa gfx942']")).to_contain_text("s_setprio 2")
        assert editor.input_value().startswith(WORK["Explorer"].typed)


def test_after_a_restart_the_work_can_be_seen_and_copied_and_again_after_reopening(lab):
    with worked_in(lab) as (page, path):
        page.wait_for_timeout(1000)
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        check_gone(page)
        for _ in range(2):  # what was opened from the file is saved again whole
            save(page, path)
            reload(page)
            check_gone(page)


def test_an_untrusted_notebook_shows_pictures_and_clean_text(lab):
    results = [
        "fv.decode('s_waitcnt', 0xC07F, 'gfx942')",
        "fv.decode('s_waitcnt', 0xC07F)",
        "fv.layouts('gfx942')['mode']",
    ]
    results += ["fv.tdm_descriptor((64, 64), (16, 64))", "fv.measure('hiding', 'model:gfx942').plot()"]
    with worked_in(lab) as (page, path):
        save(page, path)
    with lab.open(name := lab.new_notebook(*results)) as page:
        expect(page.locator(".jp-OutputArea .fv")).to_have_count(len(results))
        command(page, "docmanager:save")
        wait_until_saved(page, path, lambda: all(pictures(lab.folder / name)))
    sent = nbformat.read(path, 4)
    sent.cells += nbformat.read(lab.folder / name, 4).cells  # which also leaves it with no valid signature
    nbformat.write(sent, lab.folder / "from_a_colleague.ipynb")
    with lab.open("from_a_colleague.ipynb", run=False) as page:
        outputs = page.locator(".jp-OutputArea-output")
        expect(outputs).to_have_count(len(sent.cells))
        expect(page.locator(".jp-OutputArea-output :is(.fv-widget, style)")).to_have_count(0)
        for number in range(len(sent.cells)):
            output = outputs.nth(number)
            expect(output).not_to_contain_text("1111111")
            if number != list(WORK).index("Explorer"):
                picture = output.locator("img").first
                expect(picture).to_be_visible()
                assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 50
        for number, work in enumerate(WORK.values()):
            expect(outputs.nth(number)).to_contain_text(work.typed or work.result)


def test_ctrl_s_saves_from_inside_each_widget(lab):
    name = lab.new_notebook(*(work.code for work in WORK.values()))
    with lab.open(name) as page:
        for number, (work, widget) in enumerate(widgets(page)):
            work.do(widget)
            widget.locator(work.control).press("Control+s")
            wait_until_saved(
                page, lab.folder / name, lambda n=number, w=work: w.result in pictures(lab.folder / name)[n]
            )
            expect(widget.locator(work.control)).to_be_focused()


def test_copy_works_and_says_so_on_plain_http(lab):
    with worked_in(lab, host=PLAIN_HTTP) as (page, _):
        assert page.evaluate("[isSecureContext, 'clipboard' in navigator]") == [False, False]
        for work, widget in widgets(page):
            check_recreates(work, copied_python(page, widget))
        inspector = page.locator(".fv-Inspector")
        for label, start in (("Copy code", "s_waitcnt vmcnt(17)"), ("Copy Markdown", "`s_waitcnt 0x4f71")):
            inspector.get_by_text(label).click()
            expect(inspector.get_by_text("✓ Copied").last).to_be_visible()
            assert pasted(page).startswith(start)


@pytest.mark.parametrize("kind", WORK)
def test_two_views_agree_and_download_once(lab, kind):
    work = WORK[kind]
    with lab.showing(f"w = {work.code}; display(w, w)") as (page, first):
        second = page.locator(".fv-widget[data-ready]").nth(1)
        work.do(first)
        work.check(second)
        if kind in ("Inspector", "LatencyLab"):
            downloads = []
            page.on("download", lambda download: downloads.append(download))
            with page.expect_download():
                second.get_by_role("button", name="Save").first.click()
            page.wait_for_timeout(500)
            assert len(downloads) == 1
        second.get_by_role("button", name="Undo").click()
        expect(first).not_to_contain_text(work.result)


def test_a_box_and_a_follower_reopen_and_old_runs_are_dropped(lab):
    name = lab.new_notebook("import ipywidgets as w; w.VBox([w.Label('mine'), fv.Timeline()])")
    with lab.open(name) as page:
        for _ in range(3):
            old = page.locator(".fv-Timeline").get_attribute("id")
            command(page, "notebook:run-all-cells")
            expect(page.locator(".fv-Timeline")).not_to_have_id(old)
        page.get_by_text("Open in the Inspector").click()
        WORK["Inspector"].do(page.locator(".fv-Inspector"))
        page.keyboard.press("Control+s")
        wait_until_saved(page, lab.folder / name, lambda: "; mine" in (lab.folder / name).read_text())
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        reload(page)
        WORK["Inspector"].check(page.locator(".widget-vbox .fv-Timeline .fv-Inspector"))
    assert json.dumps(nbformat.read(lab.folder / name, 4).metadata).count('"_anywidget_id"') == 2


def test_what_is_typed_while_the_kernel_does_not_answer_is_kept(lab):
    name = lab.new_notebook("import os, signal; fv.Explorer()")
    with lab.open(name) as page:
        editor = page.locator(".fv-Explorer[data-ready] textarea")
        editor.wait_for()
        assert ask_kernel(page, "1") == "1"
        page.evaluate(f"void {KERNEL}.requestExecute({{code: 'os.kill(os.getpid(), signal.SIGSTOP)'}})")
        page.wait_for_timeout(500)
        editor.fill("// never heard")
        expect(page.locator(".fv-notice")).to_contain_text("Waiting for the kernel")
        page.keyboard.press("Control+s")
        wait_until_saved(page, lab.folder / name, lambda: "never heard" in (lab.folder / name).read_text())
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        reload(page)
        expect(editor).to_have_value("// never heard")


def test_a_notebook_of_large_inputs_stays_small(lab):
    kernel = r"'global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_nop 0\n' * 12_500"
    snippet = r"''.join(f'%x{n} = memref.load %a[%i{n % 7}] : memref<64xf32>\nrocdl.s.sleep 1\n' for n in range(200))"
    sources = f"fv.Timeline({kernel}, 'gfx942', line=40_002)", f"fv.Explorer({snippet}, 'gfx942 gfx1201')"
    name = lab.new_notebook(*sources, "fv.Inspector('tdm_group1')", "fv.LatencyLab('working_set')")
    with lab.open(name) as page:
        page.locator(".fv-LatencyLab input").first.press("Control+s")
        wait_until_saved(page, lab.folder / name, lambda: (lab.folder / name).read_text().count('_anywidget_id":') == 4)
        assert (lab.folder / name).stat().st_size < 1_000_000
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        reload(page)
        expect(page.locator(".fv-Timeline")).to_contain_text("Line 40002")
