"""The LatencyLab: run a study, and lay it over runs from other machines."""

from flyviz.widgets.latency_lab.widget import LatencyLab as LatencyLab
