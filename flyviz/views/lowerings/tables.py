"""The waits asked for and emitted, and what each function uses."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import PurePath

from flyviz.lowering.asked.waits import WaitChange
from flyviz.lowering.resources import Resources
from flyviz.lowering.results import Lowering
from flyviz.views import look, occupancy
from flyviz.views.plain_tables import text_table
from flyviz.views.records import Cells, cells_of

_WAITS_SHOWN = 40  # for each target
_WAIT_HEADS = ("Target", "Line", "Asked", "Emitted", "The compiler")
_RESOURCE_HEADS = ("Target", "Function", "VGPRs", "AGPRs", "SGPRs", "LDS bytes", "Scratch bytes", "Spills")
_VERDICT_COLOURS = {
    "weakened": look.RED,
    "dropped": look.RED,
    "tightened": look.ORANGE,
    "merged": look.SKY,
    "kept": look.GREEN,
}


def _lds(used: Resources) -> object:
    if used.dynamic_lds_bytes is None:
        return "set at launch"
    return f"{used.lds_bytes} ({used.dynamic_lds_bytes} dynamic)" if used.dynamic_lds_bytes else used.lds_bytes


def _resource_row(used: Resources) -> list[str]:
    cells = used.name, used.vgprs, used.agprs, used.sgprs, _lds(used), used.scratch_bytes, used.spills
    return ["?" if cell is None else str(cell) for cell in cells]


def _resources(lowering: Lowering) -> Iterator[list[str]]:
    return ([lowering.arch, *_resource_row(used)] for used in lowering.resources)


def _asked_first(lowering: Lowering) -> list[WaitChange]:
    return sorted(lowering.waits, key=lambda wait: wait.verdict == "added")


def _place(wait: WaitChange) -> str:
    return f"{PurePath(wait.file).name}:{wait.line}" if wait.file else str(wait.line or "")


@cells_of.register
def _(used: Resources) -> Cells:
    return dict(zip(_RESOURCE_HEADS[1:], _resource_row(used), strict=True))


@cells_of.register
def _(wait: WaitChange) -> Cells:
    cells = _place(wait), wait.asked or "–", wait.emitted or "–", f"{wait.verdict} {wait.why}"
    return dict(zip(_WAIT_HEADS[1:], cells, strict=True))


def occupancies(lowering: Lowering) -> Iterator[str]:
    """A sentence for each kernel, with the LDS that its launch adds."""
    dynamic = {used.name: used.dynamic_lds_bytes for used in lowering.resources}
    for kernel in lowering.report.kernels if lowering.report else ():
        if kernel.occupancy:
            words = [f"{kernel.name} on {lowering.arch}.", occupancy.in_words(kernel.occupancy)]
            if added := dynamic.get(kernel.name):
                words.append(f"Its launch adds {added:,} bytes of dynamic LDS.")
            yield " ".join([*words, *kernel.occupancy.assumptions])


def in_brief(lowering: Lowering) -> str:
    """For a heading; '' unless there is one kernel."""
    kernels = lowering.report.kernels if lowering.report else ()
    if len(kernels) != 1 or kernels[0].occupancy is None:
        return ""
    bound = "at most " if any(used.dynamic_lds_bytes is None for used in lowering.resources) else ""
    return f" · modelled occupancy {bound}{kernels[0].occupancy.waves} of {kernels[0].occupancy.most}"


def as_text(lowering: Lowering) -> list[str]:
    waits = _asked_first(lowering)
    rows = [(lowering.arch, _place(wait), wait.asked or "–", wait.emitted or "–", wait.verdict) for wait in waits]
    reasons = dict.fromkeys(f"line {_place(wait) or '?'}: {wait.why}" for wait in waits if wait.why)
    return [
        "\n".join([text_table([_WAIT_HEADS, *rows]), *reasons]) if rows else "",
        "\n".join([text_table([_RESOURCE_HEADS, *_resources(lowering)]), *occupancies(lowering)]),
    ]


def _wait_row(arch: str, wait: WaitChange) -> list[str]:
    chip = f'<span class="fv-chip" style="--c:{_VERDICT_COLOURS.get(wait.verdict, look.GREY)}">{wait.verdict}</span>'
    counts = look.code(wait.asked or "–"), look.code(wait.emitted or "–")
    return [arch, escape(_place(wait)), *counts, f"{chip} {look.prose(wait.why)}"]


def waits_html(lowerings: Sequence[Lowering]) -> str:
    rows = [_wait_row(lowering.arch, wait) for lowering in lowerings for wait in _asked_first(lowering)[:_WAITS_SHOWN]]
    if not rows:
        return ""
    html = look.table(_WAIT_HEADS, rows)
    if hidden := sum(len(lowering.waits) for lowering in lowerings) - len(rows):
        html += f"<p>and {hidden:,} more, in .waits</p>"
    return look.folded("Waits: asked and emitted", html, True)


def occupancy_html(lowerings: Sequence[Lowering]) -> str:
    return "".join(f"<p>{look.prose(sentence)}</p>" for lowering in lowerings for sentence in occupancies(lowering))


def resources_html(lowerings: Sequence[Lowering]) -> str:
    rows = (list(map(escape, row)) for lowering in lowerings for row in _resources(lowering))
    compilers = dict.fromkeys(lowering.compiler for lowering in lowerings)
    credits = "".join(f'<p class="fv-dim">Compiled by {escape(name)}.</p>' for name in compilers)
    return look.table(_RESOURCE_HEADS, rows) + credits
