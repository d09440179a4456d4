"""The Python that makes a lab again. It holds measured runs whole, as far as there is room."""

from flyviz.bench.results.study import Study
from flyviz.simulation.timing.model import Model
from flyviz.widgets import recipes
from flyviz.widgets.latency_lab.state import LabState
from flyviz.widgets.recipes import Code

# In samples, each of which packs into a byte or two. Jupyter runs no cell of over 10 MB.
ROOM_IN_A_NOTEBOOK, ROOM_IN_A_CELL = 200_000, 4_000_000
_SAMPLES_FOR_A_ROW, _KERNEL_CHARACTERS_FOR_A_SAMPLE = 30, 30


def _size(study: Study) -> int:
    """An estimate, since packing a large run to see takes seconds."""
    kernels = sum(map(len, study.kernels)) // _KERNEL_CHARACTERS_FOR_A_SAMPLE
    return sum(map(len, study.samples)) + _SAMPLES_FOR_A_ROW * len(study.rows) + kernels


def left_out(state: LabState, room: int) -> set[int]:
    """The runs that there is no room for."""
    numbers = set()
    for number, run in enumerate(state.runs):
        size = 0 if run.source.call else _size(run.study)
        if size <= room:
            room -= size
        else:
            numbers.add(number)
    return numbers


def _run(state: LabState, number: int, fits: bool) -> Code:
    run = state.runs[number]
    if fits:
        lines = [*(run.source.call or recipes.call("Study.unpack", run.source.packed)).lines]
    else:
        file = run.source.file or f"{state.file_stems[number]}.json"
        lines = ["# This run is too large to write here: give its file's path.", f"fv.load_study({file!r})"]
    if run.study.run_name != run.source.study.run_name:
        lines[-1] += f".named({run.study.run_name!r})"
    return Code(lines)


def _device(device: str | Model) -> object:
    if isinstance(device, str):
        return device
    return recipes.call("Model.having", device.name, device.gpu.name, device.parameters)


def lab_recipe(state: LabState, room: int) -> Code:
    too_large = left_out(state, room)
    return recipes.call(
        "LatencyLab",
        *(_run(state, number, number not in too_large) for number in range(len(state.runs))),
        study=state.study,
        device=_device(state.device),
        sweeps=state.sweeps or None,
        hidden=[number for number, run in enumerate(state.runs) if run.hidden] or None,
        compared=state.compared or None,
    )
