"""Each feature through each of its interfaces. Functions and widgets make their HTML; commands start cold."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

import flyviz as fv
from benchmarks import inputs
from benchmarks.timing import FLYVIZ, Row, Work, alone, run
from flyviz.course import export, lab

Works = Iterator[tuple[str, Work]]


def _command(*words: object, text: str = "") -> str:
    return run(FLYVIZ, *words, text=text, statuses=(0, 1))


def _encodings() -> Works:
    yield "Decode: function", lambda n: fv.decode("s_waitcnt", n, "gfx942")._repr_html_()
    yield "Decode: widget", lambda n: fv.Inspector(n, "gfx942")
    yield "Port: function", lambda n: fv.port(fv.decode("s_waitcnt", n, "gfx942"), "gfx1201")._repr_html_()
    yield "Port: command", lambda n: _command("decode", n, "--as=s_waitcnt", "--arch=gfx942", "--to=gfx1201")
    yield "TDM descriptor: function", lambda n: fv.tdm_descriptor((n, 512), (64, 64), "bf16")._repr_html_()
    yield "Search: function", lambda n: fv.search(f"wait for lds {n}")
    yield "Search: command", lambda n: _command("list", "wait for lds", n)


def _scanning(folder: Path) -> Works:
    def patch_command(text: str) -> str:
        (path := folder / "kernel.hip").write_text(text)
        return _command("scan", path, "--arch=gfx942", "--to=gfx1250", "--diff")

    for lines in (100, 20_000):
        text, label = inputs.hip_source(lines, 1), f"Scan {lines:,} lines of HIP"
        yield f"{label}: function", lambda n, text=text: fv.scan(f"{text}// {n}", "gfx942")._repr_html_()
        yield f"{label}: widget", lambda n, text=text: fv.Inspector(f"{text}// {n}", "gfx942")
        yield f"{label}: command", lambda n, text=text: _command("scan", "-", "--arch=gfx942", text=text)
        label = f"Patch {lines:,} lines of HIP"
        yield (
            f"{label}: function",
            lambda n, text=text: fv.port_source(f"{text}// {n}", "gfx942", "gfx1250")._repr_html_(),
        )
        yield f"{label}: command", lambda n, text=text: patch_command(f"{text}// {n}")
        text, label = inputs.python_source(lines, 1), f"Scan {lines:,} lines of Python"
        yield f"{label}: function", lambda n, text=text: fv.scan(f"{text}# {n}", "gfx942")._repr_html_()
        yield f"{label}: command", lambda n, text=text: _command("scan", "-", "--arch=gfx942", text=text)


def _lowering() -> Works:
    shell = InteractiveShell.instance()
    fv.load_ipython_extension(shell)
    for label, source in (("Lower 10 lines", inputs.small_mlir), ("Lower 1,600 lines", inputs.large_mlir)):
        yield f"{label}: function", lambda n, source=source: fv.lower(source(n), "gfx942")._repr_html_()
        yield f"{label}: magic", lambda n, source=source: shell.run_cell_magic("lower", "", source(n))._repr_html_()
        yield f"{label}: widget", lambda n, source=source: fv.Explorer(source(n), "gfx942")
        yield f"{label}: command", lambda n, source=source: _command("lower", "-", text=source(n))


def _explaining() -> Works:
    for lines in (2_400, 47_000):
        text, label = inputs.assembly(lines, 1), f"Explain about {lines:,} lines"
        yield f"{label}: function", lambda n, text=text: fv.explain(f"{text}; {n}")._repr_html_()
        yield f"{label}: widget", lambda n, text=text: fv.Timeline(f"{text}; {n}")
        yield f"{label}: command", lambda n, text=text: _command("explain", "-", text=text)
    text = inputs.assembly(2_400, 1)
    loosened = text.replace("vmcnt(0)", "vmcnt(1)", 3)
    yield "Diff about 2,400 lines: function", lambda n: fv.diff(f"{text}; {n}", f"{loosened}; {n}")._repr_html_()


def _lab(folder: Path) -> Works:
    yield "Run `wait_depth`: widget", lambda n: fv.LatencyLab("wait_depth")
    yield "Run `wait_depth`: command", lambda n: _command("measure", "wait_depth", "--device=model:MI300X", "--seed", n)
    yield (
        "Survey a model: command",
        lambda n: _command("survey", folder / f"node{n}", "--device=model:MI300X", "--seed", n),
    )
    nodes = sorted(folder.glob("node*"))
    yield f"Report on {len(nodes)} surveys: command", lambda _: _command("report", *nodes, "-o", folder / "report.html")
    files = [next(node.glob("working_set*")) for node in nodes[:2]]
    yield "Compare two runs: function", lambda _: fv.Study.compare(*map(fv.load_study, files))._repr_html_()
    yield "Compare two runs: command", lambda _: _command("compare", *files)
    yield "Doctor, with no GPU: command", lambda _: _command("doctor")


def _course() -> Works:
    for exercise in ("lds-done", "gemm-record"):
        answer = eval(fv.solution(exercise).answer)
        yield f"Check `{exercise}`: function", lambda _, exercise=exercise, answer=answer: fv.check(exercise, answer)
    yield "Run lesson 12 in a new kernel: function", lambda _: export.executed(lab.notebooks()[-1])


def rows(_also: list[Path]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, work in chain(_encodings(), _scanning(folder), _lowering(), _explaining(), _lab(folder), _course()):
            yield alone(label, work, 3)
