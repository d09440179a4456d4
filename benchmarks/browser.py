"""From a click or a key to the frame that shows its result, in real JupyterLab."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from jupyter_lab import Lab, running_lab

from benchmarks.inputs import large_mlir
from benchmarks.timing import Row, compared, milliseconds

_BARE_BUTTON = """import ipywidgets as w
button, label = w.Button(), w.Label("0")
button.on_click(lambda _: setattr(label, "value", str(int(label.value) + 1)))
w.VBox([button, label, fv.Inspector("{}")])"""
# Starts at a random moment of a frame, as a person does, and after the work that follows the click before.
_TO_PAINT = """async ([action, watched]) => {
  await new Promise((done) => setTimeout(done, 300 + 17 * Math.random()));
  const changed = new Promise((done) => new MutationObserver((_, self) => (self.disconnect(), done()))
    .observe(document.querySelector(watched), {subtree: true, childList: true, characterData: true}));
  const start = performance.now();
  eval(action);
  await changed;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""
_SCROLL = """async (pane) => {
  const frames = [];
  for (let n = 0, last = performance.now(); n < 120; n++) {
    pane.scrollTop += 200;
    await new Promise(requestAnimationFrame);
    frames.push(-(last - (last = performance.now())) / 1000);
  }
  return frames.sort((a, b) => a - b)[113];
}"""


def _click(selector: str) -> str:
    return f'document.querySelector("{selector}").dispatchEvent(new MouseEvent("click", {{bubbles: true}}))'


def _gemm_like(steps: int) -> str:
    """An unrolled loop of 25 lines a step, through two LDS buffers."""
    lines = ["v_lshlrev_b32 v0, 4, v0", "s_mov_b32 s8, 8", ".Lloop:"]
    for step in range(steps):
        offset = f"offset:{step % 2 * 4096}"
        lines += [
            "global_load_dwordx4 v[4:7], v0, s[0:1]",
            f"ds_read_b128 v[8:11], v0 {offset}",
            "s_waitcnt lgkmcnt(0)",
        ]
        lines += (f"v_mfma_f32_16x16x16_f16 a[{n}:{n + 3}], v[8:9], v[10:11], a[{n}:{n + 3}]" for n in range(0, 72, 4))
        lines += ["s_waitcnt vmcnt(0)", f"ds_write_b128 v0, v[4:7] {offset}", "s_waitcnt lgkmcnt(0)", "s_barrier"]
    return "\n".join([*lines, "s_sub_i32 s8, s8, 1", "s_cmp_gt_i32 s8, 0", "s_cbranch_scc1 .Lloop", "s_endpgm"])


def _edits(lab: Lab) -> Iterator[Row]:
    moves = [_click("[data-do=move][data-by='1']")] * 15
    for watched, what in ((".fv-main", "paint"), (".fv-editor", "its findings and costs")):
        with lab.showing(f"fv.Timeline({_gemm_like(80)!r}, 'gfx942', threads=256, line=1004)") as (page, _):
            times = [page.evaluate(_TO_PAINT, [move, watched]) for move in moves]
            yield f"Timeline, 2,000 lines: an edit to {what}", milliseconds(median(times))


def rows(_also: list[Path]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home, running_lab(Path(home), shutil.which("chromium")) as lab:
        clicks = [[_click("[data-bit='8']"), ".fv-main"], [_click(".widget-button"), ".widget-vbox > .widget-label"]]
        for encoding in ("s_waitcnt", "buffer_rsrc", "tdm_group1"):
            with lab.showing(_BARE_BUTTON.format(encoding)) as (page, _):
                rounds = [[page.evaluate(_TO_PAINT, click) for click in clicks] for _ in range(41)]
                ours, theirs = map(median, zip(*rounds, strict=True))
                yield compared(f"Inspector, `{encoding}`: click to paint", ours, "bare ipywidgets button", theirs)
        with lab.showing("fv.Explorer('rocdl.s.sleep 1', 'gfx942')") as (page, explorer):
            explorer.locator("textarea").first.press("Control+End")
            keys = ["document.execCommand('insertText', false, '2')", "document.execCommand('delete')"] * 10
            times = [page.evaluate(_TO_PAINT, [key, ".fv-main"]) for key in keys]
            yield "Explorer: keystroke to paint", milliseconds(median(times))
        yield from _edits(lab)
        kernel = r"'global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_nop 0\n' * 12_500"
        for label, code in (
            ("Explorer, a pane of over 5,000 lines", f"fv.Explorer({large_mlir(1, 1400)!r}, 'gfx942')"),
            ("Timeline, 50,000 lines", f"fv.Timeline({kernel}, 'gfx942', line=1)"),
        ):
            with lab.showing(code) as (page, widget):
                slow_frame = widget.locator(".fv-main .fv-code").first.evaluate(_SCROLL)
                yield f"{label}: p95 frame while scrolling", milliseconds(slow_frame), "a frame at 60 Hz: 16.7 ms"
