"""The controls that set up a run."""

import json
from collections import Counter
from html import escape

from flyviz.bench.experiments import sequences, studies
from flyviz.targets import Target
from flyviz.views import look
from flyviz.widgets import controls
from flyviz.widgets.controls import toolbar
from flyviz.widgets.latency_lab.boxes import MODELLED_GPUS, Verdict, defaults
from flyviz.widgets.latency_lab.measuring import CardFinder, Runner
from flyviz.widgets.latency_lab.state import LabState

_GPUS_OFFERED = 8
_LONGEST_ON_ONE_LINE = 64
_UNKNOWN_DEFAULT = "This GPU's default, once it is found"
_HINT = "Lists such as `4K, 1M, 64M` or `0..8`. Enter runs."
_HINTS = {"custom": "Shift+Enter runs.", "counters": "Names, with commas between them. Enter runs."}


def _study_picker(state: LabState) -> str:
    """The table has only the chosen study's runs, so this counts the runs of each."""
    runs = Counter(run.study.name for run in state.runs)
    names = controls.choices([*studies.EXPERIMENTS, *runs, state.study])
    names |= {name: f"{name} ({count})" for name, count in runs.items()}
    return controls.picker("study", "Study", {"": names}, state.study)


def _device_picker(state: LabState, finder: CardFinder) -> str:
    chosen = state.device if isinstance(state.device, str) else state.device.name
    models = {f"model:{gpu}": f"model: {gpu} ({gpu.products[0]})" for gpu in MODELLED_GPUS}
    cards = {f"hip:{number}": f"GPU {number}" for number in range(_GPUS_OFFERED)}
    if chosen not in models | cards:
        (models if finder.gpu_of(state.device) and chosen not in finder.cards else cards)[chosen] = chosen
    for device in cards.keys() & finder.cards.keys():
        cards[device] += f": {finder.cards[device].gpu} ({finder.cards[device].name})"
    return controls.picker("device", "Device", {"Modelled": models, "Measured": cards}, chosen)


def _progress(runner: Runner, finder: CardFinder) -> str:
    words = "Looking for the GPU…" if finder.busy and not runner.busy else runner.status
    bar = ""
    if runner.busy:
        amount = f' value="{runner.done}" max="{runner.total}"' if runner.total else ""
        bar = f'<progress aria-label="Points done"{amount}></progress>'
    return f'<span class="fv-progress"><span role="status">{escape(words)}</span>{bar}</span>'


def top(state: LabState, runner: Runner, finder: CardFinder) -> str:
    return toolbar(
        _study_picker(state),
        _device_picker(state, finder),
        controls.button("Run", "run", not runner.busy),
        controls.button("Stop", "stop", runner.busy or finder.busy, "Keeps the points that are done"),
        _progress(runner, finder),
    )


def _code_box(text: str, example: str, verdict: Verdict) -> str:
    fault = verdict.fault if verdict.parameter == "code" else None
    remarks = {}
    if verdict.warning:
        remarks[verdict.warning.line] = ["warning", look.SIGNS["warning"], "never waited for"]
    return controls.editor(
        "sweep",
        "code",
        text,
        "asm",
        name="code",
        hint="The instructions to time, one to a line" if example else _UNKNOWN_DEFAULT,
        refused=fault is not None,
        error_line=fault.line if fault else None,
        remarks=json.dumps(remarks),
    )


def _box(name: str, text: str, default: str, verdict: Verdict) -> str:
    if name == "code":
        return _code_box(text, default, verdict)
    box = controls.wrapping_box if len(default) > _LONGEST_ON_ONE_LINE else controls.text_box
    return box("sweep", name, text, name=name, hint=default or _UNKNOWN_DEFAULT, refused=verdict.parameter == name)


def sweep_boxes(state: LabState, gpu: Target | None, verdict: Verdict) -> str:
    usual = defaults(state.study, gpu)
    if not usual:
        return '<p class="fv-dim">This flyviz cannot run this study, only show it.</p>'
    parts = [
        controls.labelled(name, _box(name, state.typed.get(name, default), default, verdict))
        for name, default in usual.items()
    ]
    parts.append(controls.button("Defaults", "defaults", bool(state.typed), "Undo brings your text back"))
    if "code" in usual:
        rules = "".join(f"<li>{look.prose(rule)}</li>" for rule in sequences.RULES)
        parts.append(f'<ul class="fv-rules" aria-label="Rules for the code">{rules}</ul>')
    if verdict.warning:
        below = look.message("warning", look.prose(verdict.warning.message))
    else:
        below = f'<span class="fv-dim">{look.prose(_HINTS.get(state.study, _HINT))}</span>'
    return f'<div class="fv-bar fv-sweeps" data-enter="run">{"".join(parts)}</div><div class="fv-hint">{below}</div>'


def typed_sweeps(state: LabState) -> str:
    """For a reader with no kernel."""
    rows = [(escape(name), f"<pre>{escape(text)}</pre>") for name, text in state.typed.items() if text]
    return look.table(("Sweep", "Typed"), rows) if rows else ""
