"""What can be wrong with a study file. Each rule may count on those above it."""

from collections.abc import Callable, Mapping
from typing import Any

Contents = Mapping[str, Any]

_LARGEST = 1e15
_TYPES = {
    "name": str,
    "device": dict,
    "versions": dict,
    "created": str,
    "seed": int,
    "parameters": dict,
    "complete": bool,
    "rows": list,
    "samples": list,
    "kernels": list,
}
_AXES = {"working_set": "bytes", "hiding": "work"}  # of the studies whose landmarks are read from their rows


def _are_numbers(values: list[Any]) -> bool:
    return {*map(type, values)} <= {int, float} and max(map(abs, values), default=0) < _LARGEST


def _column(contents: Contents, name: str) -> list[Any]:
    return [row.get(name) for row in contents["rows"]]


def _has_provenance(contents: Contents) -> bool:
    return contents.get("provenance") in ("measured", "modelled")


def _is_what_it_says(contents: Contents) -> bool:
    return contents["provenance"] == "modelled" or not contents["device"].get("model")


def _names_its_device(contents: Contents) -> bool:
    return all(isinstance(contents["device"].get(key), str) for key in ("name", "arch"))


def _is_parameter(given: object) -> bool:
    if not isinstance(given, dict) or "source" not in given:
        return False
    return _are_numbers([given.get("value")]) and isinstance(given["source"], str | None)


def _has_whole_model(contents: Contents) -> bool:
    model = contents["device"].get("model", {})
    return isinstance(model, dict) and all(map(_is_parameter, model.values()))


def _has_equal_lengths(contents: Contents) -> bool:
    return 0 < len(contents["rows"]) == len(contents["samples"]) == len(contents["kernels"])


def _has_statistics(contents: Contents) -> bool:
    if not all(isinstance(row, dict) for row in contents["rows"]):
        return False
    names = ("median", "p5", "p95", _AXES.get(contents["name"], "median"))
    return all(_are_numbers(_column(contents, name)) for name in names)


def _has_possible_statistics(contents: Contents) -> bool:
    if contents["name"] == "working_set" and min(_column(contents, "bytes")) <= 0:
        return False
    return all(row["p5"] <= row["median"] <= row["p95"] for row in contents["rows"])


def _has_its_sweeps(contents: Contents) -> bool:
    columns = [_column(contents, name) for name in contents["parameters"]]
    return bool(columns) and all(_are_numbers(column) or {*map(type, column)} == {str} for column in columns)


def _has_samples(contents: Contents) -> bool:
    return all(isinstance(samples, list) and samples and _are_numbers(samples) for samples in contents["samples"])


def _has_numbers_where_known(contents: Contents) -> bool:
    given = [value for name in ("ns", "mhz", "order") for value in _column(contents, name)]
    return _are_numbers([value for value in given if value is not None])


def _are_launches_of(counts: object, samples: list[float]) -> bool:
    if not isinstance(counts, list) or {*map(type, counts)} != {int}:
        return False
    return min(counts) > 0 and sum(counts) == len(samples)


def _has_whole_launches(contents: Contents) -> bool:
    pairs = zip(_column(contents, "launches"), contents["samples"], strict=True)
    return all(counts is None or _are_launches_of(counts, samples) for counts, samples in pairs)


def _has_kernels(contents: Contents) -> bool:
    return all(isinstance(kernel, str) for kernel in contents["kernels"])


def _has_text_for_a_name(contents: Contents) -> bool:
    return isinstance(contents.get("run_name", ""), str)


_RULES: dict[Callable[[Contents], bool], str] = {
    _has_provenance: "`provenance` is neither measured nor modelled",
    _is_what_it_says: "it says measured, but its device is a model (a GPU's `device` has no `model`)",
    _names_its_device: "`device` lacks its name or arch",
    _has_whole_model: "the model's parameters are not whole",
    _has_equal_lengths: "rows, samples and kernels differ in number",
    _has_statistics: "a row lacks its statistics: `median`, `p5`, `p95` and any size or count are numbers",
    _has_possible_statistics: "a row's numbers are impossible",
    _has_its_sweeps: "a row lacks a swept parameter",
    _has_samples: "a row has no samples, or one that is not a number",
    _has_numbers_where_known: "a row's `ns`, `mhz` or `order` is not a number",
    _has_whole_launches: "a row's `launches` do not add up to its samples",
    _has_kernels: "a kernel is not text",
    _has_text_for_a_name: "`run_name` is not text",
}


def damage(contents: Contents) -> str | None:
    """The first thing that is wrong."""
    for key, kind in _TYPES.items():
        if not isinstance(contents.get(key), kind):
            return f"`{key}` is missing or of the wrong type"
    return next((fault for holds, fault in _RULES.items() if not holds(contents)), None)
