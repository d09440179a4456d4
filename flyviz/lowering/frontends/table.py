"""The front ends, and the choice among them."""

from pathlib import Path

from flyviz.findings import LoweringError, listed
from flyviz.lowering.frontends.base import FrontEnd
from flyviz.lowering.frontends.flydsl import FLYDSL
from flyviz.lowering.frontends.hip import HIP
from flyviz.lowering.frontends.llvm import LLVM_IR
from flyviz.lowering.frontends.mlir import MLIR
from flyviz.lowering.frontends.triton import TRITON, TRITON_IR
from flyviz.syntax import languages

_ALL = (
    MLIR,
    LLVM_IR,
    HIP,
    FLYDSL,
    TRITON,
    TRITON_IR,
)
FRONT_ENDS = {front_end.name: front_end for front_end in _ALL}
STAGES = {stage.name: stage for front_end in _ALL for stage in front_end.stages}
SUFFIXES = {*languages.SUFFIXES, *(suffix for front_end in _ALL for suffix in front_end.suffixes)}


def _speaking(language: str, text: str) -> FrontEnd | None:
    claiming = (
        front_end
        for front_end in _ALL
        if front_end.language == language and front_end.claims and front_end.claims(text)
    )
    return next(claiming, FRONT_ENDS.get(language))


def front_end_of(text: str, language: str | None = None, path: Path | None = None) -> FrontEnd:
    """By the name given, or else the file's suffix, or else the text. What shows no language is bare MLIR."""
    if language:
        if chosen := FRONT_ENDS.get(str(language).lower()) or _speaking(languages.named(language), text):
            return chosen
        raise LoweringError(f"flyviz lowers {listed(front_end.title for front_end in _ALL)}, not {language}.")
    if path and (owners := [front_end for front_end in _ALL if path.suffix.lower() in front_end.suffixes]):
        return owners[0]
    return _speaking((path and languages.of_file(path)) or languages.recognise(text), text) or MLIR
