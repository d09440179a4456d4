"""Operands that a GPU refuses, or reads more weakly, though it has the instruction."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flyviz.generations import CDNA2, GFX9, GFX10, GFX12, GFX13, GFX94, GFX125
from flyviz.patches.lacking import COPY_TO_LDS, lack_in_words, lacks_instruction
from flyviz.targets import Target


class _Rule(NamedTuple):
    code: re.Pattern[str]  # of the whole instruction
    applies: Callable[[Target, Target], bool]
    words: Callable[[Target], str]


_MASK_USER = r"^v_(?:cmp|cndmask|\w*_co_|div_scale|mad_[ui]64)"
_RULES = (
    _Rule(
        re.compile(r"^(?:buffer|global|scratch)_load.*\slds\b"),
        lambda here, there: there.generation not in GFX9 | GFX10,
        lambda there: lack_in_words("buffer_load ... lds", COPY_TO_LDS, there),
    ),
    _Rule(
        re.compile(r"[\s,](?:a|acc)(?:\d+\b|\[)"),
        lambda here, there: there.generation not in GFX9 and lacks_instruction("v_accvgpr_read_b32", there),
        lambda there: f"{there} has no AGPRs: keep the accumulators in VGPRs.",
    ),
    _Rule(
        re.compile(rf"\b(?:vcc|exec)\b|^s_\w+exec_b64|{_MASK_USER}.*\bs\["),
        lambda here, there: here.wave_size > there.wave_size,
        lambda there: f"A wave on {there} has 32 lanes, so a mask is one register: vcc_lo, exec_lo or one SGPR.",
    ),
    _Rule(
        re.compile(r"\b(?:vcc|exec)_lo\b|^s_\w+exec_b32"),
        lambda here, there: here.wave_size < there.wave_size,
        lambda there: f"A wave on {there} has 64 lanes, so a mask is two registers: vcc, exec or a pair of SGPRs.",
    ),
    _Rule(
        re.compile(r"^\w+_sdwa\b|\b(?:dst|src[01])_sel:"),
        lambda here, there: there.generation not in GFX9 | GFX10,
        lambda there: f"{there} has no SDWA: use op_sel, or extract the part first.",
    ),
    _Rule(
        re.compile(r"^s_(?:buffer_)?load.*\s(?:glc|dlc|scope:|th:)"),
        lambda here, there: (here.generation in GFX12 | GFX13) != (there.generation in GFX12 | GFX13),
        lambda there: f"A scalar load's cache policy is written otherwise on {there}.",
    ),
    _Rule(
        re.compile(r"^t?buffer_(?:load|store|atomic).*, *(?:-?[1-9]\d*|0x\w+)(?:\s[^,]*)?$"),
        lambda here, there: there.generation in GFX12 and here.generation not in GFX12,
        lambda there: f"On {there} a buffer access takes no constant as its soffset: add it to `offset:`.",
    ),
    _Rule(
        re.compile(r"^(?:v_\w+|ds_\w+|(?:global|flat|buffer)_\w+) .*\bv\[\d*[13579]:"),
        lambda here, there: _aligns_pairs(there) and not _aligns_pairs(here),
        lambda there: f"On {there} a range of VGPRs must start at an even one.",
    ),
)


def _aligns_pairs(gpu: Target) -> bool:
    return gpu.generation in CDNA2 | GFX94 | GFX125


def operand_faults(code: str, here: Target, there: Target) -> Iterator[str]:
    return (rule.words(there) for rule in _RULES if rule.applies(here, there) and rule.code.search(code))
