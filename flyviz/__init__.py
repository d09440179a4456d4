"""flyviz: see what AMD GPU counters and flags mean, what snippets lower to, and what waits cost."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from flyviz.analysis.descriptors import Descriptor as Descriptor
    from flyviz.analysis.diff import diff as diff
    from flyviz.analysis.explaining import explain as explain
    from flyviz.analysis.report import Report as Report
    from flyviz.bench.results.study import Study as Study
    from flyviz.bench.results.study import load_study as load_study
    from flyviz.bench.runner.running import best_device as best_device
    from flyviz.bench.runner.running import kernel as kernel
    from flyviz.bench.runner.running import measure as measure
    from flyviz.bits import Layout as Layout
    from flyviz.bits import Value as Value
    from flyviz.course.checking import check as check
    from flyviz.course.checking import hint as hint
    from flyviz.course.checking import solution as solution
    from flyviz.encodings.buffer_bounds import in_bounds as in_bounds
    from flyviz.encodings.buffer_builder import buffer_descriptor as buffer_descriptor
    from flyviz.encodings.catalogue import encode as encode
    from flyviz.encodings.catalogue import layouts as layouts
    from flyviz.encodings.search import search as search
    from flyviz.encodings.tdm_builder import decode_tdm as decode_tdm
    from flyviz.encodings.tdm_builder import tdm_descriptor as tdm_descriptor
    from flyviz.findings import Finding as Finding
    from flyviz.findings import FlyvizError as FlyvizError
    from flyviz.findings import LoweringError as LoweringError
    from flyviz.findings import NoDeviceError as NoDeviceError
    from flyviz.lowering.client import lower as lower
    from flyviz.lowering.client import lower_many as lower_many
    from flyviz.lowering.results import Lowering as Lowering
    from flyviz.patches.porting import port_source as port_source
    from flyviz.scanners.scanning import scan as scan
    from flyviz.simulation.timing.model import Model as Model
    from flyviz.syntax.ports import port as port
    from flyviz.syntax.values import decode as decode
    from flyviz.targets import Target as Target
    from flyviz.targets import target as target
    from flyviz.widgets.explorer import Explorer as Explorer
    from flyviz.widgets.inspector.widget import Inspector as Inspector
    from flyviz.widgets.latency_lab import LatencyLab as LatencyLab
    from flyviz.widgets.timeline import Timeline as Timeline

# Each module, the public names in it, and the views that its results need. Nothing loads until it is asked for.
_MODULES = (
    ("findings", "Finding FlyvizError LoweringError NoDeviceError", ""),
    ("targets", "Target target", ""),
    ("bits", "Layout Value", "values"),
    ("encodings.catalogue", "encode layouts", "values"),
    ("encodings.search", "search", "catalogue"),
    ("encodings.buffer_builder", "buffer_descriptor", "values"),
    ("encodings.buffer_bounds", "in_bounds", "values bounds"),
    ("encodings.tdm_builder", "decode_tdm tdm_descriptor", "copies"),
    ("syntax.values", "decode", "values"),
    ("syntax.ports", "port", "ports"),
    ("scanners.scanning", "scan", "scans"),
    ("patches.porting", "port_source", "patches"),
    ("lowering.client", "lower lower_many", "lowerings reports"),
    ("lowering.results", "Lowering", "lowerings"),
    ("analysis.explaining", "explain", "reports"),
    ("analysis.report", "Report", "reports"),
    ("analysis.descriptors", "Descriptor", "reports"),
    ("analysis.diff", "diff", "reports changes"),
    ("bench.runner.running", "best_device kernel measure", "studies"),
    ("bench.results.study", "Study load_study", "studies"),
    ("simulation.timing.model", "Model", "studies"),
    ("course.checking", "check hint solution", ""),
    ("widgets.inspector.widget", "Inspector", ""),
    ("widgets.explorer", "Explorer", ""),
    ("widgets.timeline", "Timeline", ""),
    ("widgets.latency_lab", "LatencyLab", ""),
)
_HOMES = {name: (module, views) for module, names, views in _MODULES for name in names.split()}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"flyviz has no {name!r}")
        module, views = _HOMES[name]
        for view in views.split():
            importlib.import_module(f"flyviz.views.{view}")
        globals()[name] = getattr(importlib.import_module(f"flyviz.{module}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: Any) -> None:
    importlib.import_module("flyviz.magics").register(shell)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
