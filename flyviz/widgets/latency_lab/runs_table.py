"""The table of runs, with the buttons that open and save files."""

from html import escape

from flyviz.findings import counted
from flyviz.views import look
from flyviz.widgets import controls
from flyviz.widgets.controls import toolbar
from flyviz.widgets.latency_lab.recipe import ROOM_IN_A_NOTEBOOK, left_out
from flyviz.widgets.latency_lab.result import FIGURE_FORMATS
from flyviz.widgets.latency_lab.state import LabState, Run

_NOT_KEPT = "The notebook has no room for it: save its JSON."


def _warnings(run: Run, is_kept: bool) -> list[str]:
    study, sentences = run.study, []
    if not study.complete:
        sentences.append(f"Stopped after {counted(len(study.rows), 'points')}.")
    if drift := study.drift:
        sentences.append(drift.sentence)
    if not (is_kept or run.source.file):
        sentences.append(_NOT_KEPT)
    return sentences + run.source.cautions


def _facts(run: Run, is_kept: bool) -> str:
    study = run.study
    completeness = "complete" if study.complete else "incomplete"
    device = f"{study.device['name']} ({study.device['arch']})"
    facts = f"<b>{study.provenance}, {completeness}</b> · {escape(device)}"
    warnings = (f'<div class="fv-caution">▲ {look.prose(sentence)}</div>' for sentence in _warnings(run, is_kept))
    return facts + "".join(warnings)


def _row(state: LabState, number: int, is_kept: bool) -> str:
    run, name = state.runs[number], state.names[number]
    label = f"Name of run {list(state.listed).index(number) + 1}"
    box = controls.text_box("rename", label, run.name, name=str(number), hint=name, refused=bool(run.name_refusal))
    buttons = [
        look.button("Show", "toggle", not run.hidden, number=number),
        look.button("Compare", "compare", number in state.compared, number=number),
        look.button("Save JSON", "save", number=number, kind="json"),
        look.button("Save CSV", "save", number=number, kind="csv"),
    ]
    remark = ""
    if run.name_refusal:
        remark = look.message("error", escape(run.name_refusal))
    elif run.study.run_name not in ("", name):
        remark = f'<div class="fv-dim">Another run has this name, so it is shown as {escape(name)}.</div>'
    cells = f"<td>{box}</td><td>{toolbar(*buttons)}</td><td>{_facts(run, is_kept)}{remark}</td>"
    return f'<tr aria-label="{escape(name)}">{cells}</tr>'


def _advice(state: LabState) -> str:
    if state.is_comparing:
        return "Release a Compare button to see the overlay."
    if any(number in state.listed for number in state.compared):
        return "Choose a second run to compare."
    return "Type in a run's box to name it." if state.listed else ""


def _unopened(file: str, cause: str) -> str:
    return look.message("error", f"{look.prose(cause)} {look.button('Dismiss', 'dismiss', file=file)}")


def panel(state: LabState, notice: str) -> str:
    exports = (
        controls.button(kind.upper(), "export", bool(state.drawn), f"Export the figure as {kind.upper()}", kind=kind)
        for kind in FIGURE_FORMATS
    )
    bar = toolbar(controls.file_button("Open runs…", "open", ".json"), "<span>Figure</span>", *exports)
    advice = escape(notice or _advice(state))
    too_large = left_out(state, ROOM_IN_A_NOTEBOOK)
    errors = "".join(_unopened(file, cause) for file, cause in state.unopened.items())
    rows = "".join(_row(state, number, number not in too_large) for number in state.listed)
    return (
        f'{bar}<div class="fv-advice" role="status" title="{advice}">{advice}</div>'
        f'<div class="fv-runs"><div role="alert">{errors}</div><table aria-label="Runs">{rows}</table></div>'
    )


def still(state: LabState) -> str:
    """For a reader with no kernel."""
    rows = [(escape(state.names[number]), _facts(run, is_kept=True)) for number, run in state.listed.items()]
    return look.table(("Run", ""), rows) if rows else ""
