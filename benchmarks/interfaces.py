"""Each feature through each of its interfaces. Functions and widgets make their HTML; commands start cold."""

from collections.abc import Iterator
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

import flyviz as fv
from benchmarks import inputs
from benchmarks.timing import FLYVIZ, Row, Work, alone, run


def _command(*words: object, text: str = "") -> str:
    return run(FLYVIZ, *words, text=text, statuses=(0, 1))


def _works() -> Iterator[tuple[str, Work]]:
    shell = InteractiveShell.instance()
    fv.load_ipython_extension(shell)
    yield "Decode: function", lambda n: fv.decode("s_waitcnt", n, "gfx942")._repr_html_()
    yield "Decode: widget", lambda n: fv.Inspector(n, "gfx942")
    yield "Port: function", lambda n: fv.port(fv.decode("s_waitcnt", n, "gfx942"), "gfx1201")._repr_html_()
    yield "Port: command", lambda n: _command("decode", n, "--as=s_waitcnt", "--arch=gfx942", "--to=gfx1201")
    yield "TDM descriptor: function", lambda n: fv.tdm_descriptor((n, 512), (64, 64), "bf16")._repr_html_()
    for lines in (100, 20_000):
        text, label = inputs.hip_source(lines, 1), f"Scan {lines:,} lines"
        yield f"{label}: function", lambda n, text=text: fv.scan(f"{text}// {n}", "gfx942")._repr_html_()
        yield f"{label}: widget", lambda n, text=text: fv.Inspector(f"{text}// {n}", "gfx942")
        yield f"{label}: command", lambda n, text=text: _command("scan", "-", "--arch=gfx942", text=text)
    for label, source in (("Lower 10 lines", inputs.small_mlir), ("Lower 1,600 lines", inputs.large_mlir)):
        yield f"{label}: function", lambda n, source=source: fv.lower(source(n), "gfx942")._repr_html_()
        yield f"{label}: magic", lambda n, source=source: shell.run_cell_magic("lower", "", source(n))._repr_html_()
        yield f"{label}: widget", lambda n, source=source: fv.Explorer(source(n), "gfx942")
        yield f"{label}: command", lambda n, source=source: _command("lower", "-", text=source(n))
    for lines in (2_400, 47_000):
        text, label = inputs.assembly(lines, 1), f"Explain about {lines:,} lines"
        yield f"{label}: function", lambda n, text=text: fv.explain(f"{text}; {n}")._repr_html_()
        yield f"{label}: widget", lambda n, text=text: fv.Timeline(f"{text}; {n}")
        yield f"{label}: command", lambda n, text=text: _command("explain", "-", text=text)
    yield "Run `wait_depth`: widget", lambda n: fv.LatencyLab("wait_depth")
    yield "Run `wait_depth`: command", lambda n: _command("measure", "wait_depth", "--device=model:MI300X", "--seed", n)


def rows(_also: list[Path]) -> Iterator[Row]:
    for label, work in _works():
        yield alone(label, work, 3)
