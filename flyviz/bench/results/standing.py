"""When a saved run may be replaced by another."""

import csv
import io
from typing import NamedTuple


class Standing(NamedTuple):
    """What decides whether one saved result may replace another."""

    name: str
    provenance: str
    complete: bool
    points: int
    device: str = ""  # this and `arch` are empty where the file does not say
    arch: str = ""
    run_name: str = ""

    def lost_to(self, new: "Standing") -> str:
        """Why this result is not to be given up for `new`; '' if it may be."""
        if self.provenance == "measured" and new.provenance != "measured":
            return "holds a measured study, and this one is modelled"
        if new.name != self.name:
            return f"holds another study, {self.name}"
        if self.device and not self._is_for_the_device_of(new):
            return f"holds a study of another device, {self.device} ({self.arch})"
        if self.run_name and self.run_name != new.run_name:
            return f"holds another run, {self.run_name}"
        if self.complete and not new.complete:
            return "holds a more complete study"
        if self.points > new.points:
            return f"holds a study of {self.points} points, and this one has {new.points}"
        return ""

    def _is_for_the_device_of(self, new: "Standing") -> bool:
        """A model stands for any card of its architecture."""
        return self.arch == new.arch and (self.device == new.device or self.provenance != new.provenance)


def standing_of_csv(text: str) -> Standing | None:
    """Rows that do not say whether they are all there count as complete."""
    if not text.startswith("study,provenance,device,arch,"):
        return None
    try:
        first, *others = csv.DictReader(io.StringIO(text, newline=""), restval="")
    except (csv.Error, ValueError):
        return None
    is_complete = first.get("complete") != "False"
    device, arch, run_name = (first.get(key, "").removeprefix("'") for key in ("device", "arch", "run_name"))
    return Standing(first["study"], first["provenance"], is_complete, 1 + len(others), device, arch, run_name)
