"""`flyviz encode tdm`: a whole TDM descriptor from `tdm_descriptor`'s keywords, with commas in a list."""

import inspect
from collections.abc import Mapping
from typing import Any

import flyviz as fv
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import FlyvizError, listed, unknown_name
from flyviz.syntax.values import field_value

_LISTS = ("shape", "tile", "strides", "origin", "padding", "iterate", "gather")


def _argument(name: str, text: str) -> Any:
    if name in _LISTS or "," in text:
        return [field_value(item) for item in text.removesuffix(",").split(",")]
    return field_value(text)


def descriptor_from(given: Mapping[str, str], arch: str) -> TdmDescriptor:
    keywords = [name for name in inspect.signature(fv.tdm_descriptor).parameters if name != "arch"]
    for name in given:
        if name not in keywords:
            raise unknown_name("keyword of tdm", name, keywords)
    if missing := [name for name in ("shape", "tile") if name not in given]:
        raise FlyvizError(f"A TDM descriptor needs its {listed(missing)}, outermost first: shape=100,64 tile=16,64.")
    return fv.tdm_descriptor(**{name: _argument(name, text) for name, text in given.items()}, arch=arch)
