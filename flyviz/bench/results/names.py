"""What runs are called, so that a legend, a table or a folder tells them apart."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from flyviz.bench.results.study import Study

_MAX_STEM = 120  # bytes, of the 255 that a file's name may have


def _host(study: Study) -> str:
    return str(study.device.get("host", ""))


def _gpu_number(study: Study) -> str:
    return f"GPU {study.device['number']}" if "number" in study.device else ""


def _seed(study: Study) -> str:
    return f"seed {study.seed}"


def _time(study: Study) -> str:
    """A model gives the same at any time."""
    return study.created[:19].replace("T", " ") if study.provenance == "measured" else ""


_DISTINCTIONS: tuple[Callable[[Study], str], ...] = (_host, _gpu_number, _seed, _time)


def _namesakes(names: Sequence[str]) -> list[list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name.casefold(), []).append(place)
    return [group for group in places.values() if len(group) > 1]


def _numbered(names: Sequence[str], separator: str) -> list[str]:
    """Each name that is taken already gets the next free number."""
    taken, repeats, numbered = {name.casefold() for name in names}, Counter[str](), []
    for name in names:
        key = name.casefold()
        repeats[key] += 1
        if repeats[key] > 1:
            while (candidate := f"{name}{separator}{repeats[key]}").casefold() in taken:
                repeats[key] += 1
            taken.add(candidate.casefold())
            name = candidate
        numbered.append(name)
    return numbered


def run_names(studies: Sequence[Study]) -> list[str]:
    """A short name for each run, and no two alike: the user's own or the device's, and what sets it apart."""
    names = [study.run_name or study.device["name"] for study in studies]
    for distinction in _DISTINCTIONS:
        for group in _namesakes(names):
            if len({distinction(studies[place]) for place in group}) > 1:
                for place in group:
                    names[place] = ", ".join(filter(None, [names[place], distinction(studies[place])]))
    return _numbered(names, " #")


def labels(studies: Sequence[Study]) -> list[str]:
    """Each run's name, with its target, its provenance, and whether it is complete."""
    return [study.labelled(name) for study, name in zip(studies, run_names(studies), strict=True)]


def as_file_name(words: str) -> str:
    return re.sub(r"[^\w]+", "-", words).strip("-").encode()[:_MAX_STEM].decode(errors="ignore")


def file_stems(studies: Sequence[Study]) -> list[str]:
    """A name to save each run under, and no two alike even where letter case is ignored."""
    stems = []
    for study, name in zip(studies, run_names(studies), strict=True):
        stems.append("-".join([as_file_name(f"{study.name} {name}"), *study.qualifiers]))
    return _numbered(stems, "-")
