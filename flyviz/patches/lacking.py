"""The instructions, builtins and intrinsics that a GPU lacks, and what usually takes their place.

intrinsics.tsv is made from LLVM 22 by scripts/intrinsics. A name that the tables do not hold is never called missing.
"""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from flyviz.generations import BEFORE_GFX12, CDNA4, EVERY, GFX9, GFX10, GFX12, GFX94, GFX125, RDNA3, RDNA4, Generation
from flyviz.isa.opcodes import is_mnemonic, opcodes_of, without_encoding
from flyviz.targets import Target

Kind = Literal["builtin", "intrinsic"]
_OVERLOAD = re.compile(r"_(?:v\d+)?(?:b?f|i|p)\d+$")
# Operations of MLIR's amdgpu dialect and FlyDSL's atoms, each with an intrinsic that exists wherever it can be lowered.
_LOWERED_TO = {
    "mfma_f32_16x16x16f16": "mfma MFMA",
    "mfma_scale_f32_16x16x128_f8f6f4": "scaled_mfma MFMA_Scale MFMAScale",
    "raw_ptr_buffer_load_lds": "gather_to_lds buffer_load_to_lds BufferCopyLDS BufferCopyLDS32b BufferCopyLDS128b",
    "ds_read_tr16_b64": "LDSReadTrans LDSReadTrans4_64b LDSReadTrans8_64b LDSReadTrans6_96b LDSReadTrans16_64b",
}
_INTRINSIC_OF = {name: intrinsic for intrinsic, names in _LOWERED_TO.items() for name in names.split()}


class _Advice(NamedTuple):
    names: str  # a pattern, for mnemonics and intrinsics alike
    on: Generation
    words: str


COPY_TO_LDS = "buffer_load_lds"
_COPY = r"load_(?:to_)?lds"
_ASYNC = r"async_(?:to|from)_lds|^tensor_(?:load|store)"
_ADVICE = (
    _Advice(r"mfma|smfmac", RDNA3 | GFX12, "Use WMMA (`v_wmma_*`), whose shapes and register layouts differ."),
    _Advice(r"mfma|smfmac", GFX94, "Use one of its own MFMA shapes."),
    _Advice(r"mfma|smfmac|wmma", GFX10, "It has no matrix instructions: use `v_dot*` or `v_fma*`."),
    _Advice(r"wmma", GFX9, "On CDNA use MFMA (`v_mfma_*`), whose shapes and register layouts differ."),
    _Advice(r"wmma", EVERY, "Use one of its own WMMA shapes."),
    _Advice(r"accvgpr", EVERY, "It has no AGPRs: keep the accumulators in VGPRs."),
    _Advice(_COPY, GFX125, "Use `global_load_async_to_lds_b*` (on asynccnt), or `tensor_load_to_lds` for a tile."),
    _Advice(f"{_COPY}|{_ASYNC}", RDNA3 | RDNA4, "Copy through VGPRs, and wait for the LDS access too."),
    _Advice(r"(?:async|tensor_load)_to_lds", GFX9 | GFX10, "Use `buffer_load_dword ... lds`, which counts on vmcnt."),
    _Advice(_ASYNC, EVERY, "Copy through VGPRs, and wait for the LDS access too."),
    _Advice(r"^s_barrier_(?:signal|wait)$", BEFORE_GFX12, "Use one `s_barrier` for the pair, where the wait stands."),
    _Advice(r"^buffer_(?:inv|wbinv|gl\d_inv)", GFX12, "Use `global_inv` with a scope, then `s_wait_loadcnt 0`."),
    _Advice(r"^buffer_wbl2", GFX12, "Use `global_wb` with a scope, then `s_wait_storecnt 0`."),
    _Advice(r"^buffer_(?:inv|wbinv)|^global_inv", GFX10 | RDNA3, "Use `buffer_gl1_inv` and `buffer_gl0_inv`."),
    _Advice(r"^buffer_(?:wbinv|gl\d_inv)|^global_inv", GFX94, "Use `buffer_inv` with a scope."),
    _Advice(r"^global_wb", GFX94, "Use `buffer_wbl2` with a scope."),
    _Advice(r"^ds_read.*_tr", GFX125, "Use `ds_load_tr*`, whose lanes are laid out differently."),
    _Advice(r"^ds_load_tr", CDNA4, "Use `ds_read_b64_tr_*`, whose lanes are laid out differently."),
    _Advice(r"^s_mem(?:real)?time", RDNA3 | GFX12, "Use `s_sendmsg_rtn_b64` with MSG_RTN_GET_REALTIME."),
    _Advice(r"cvt_scalef32", GFX125, "Use `v_cvt_scale_pk8_*` to unpack, and `v_cvt_scalef32_pk8_*` to pack."),
    _Advice(r"permlane", EVERY, "`ds_bpermute_b32` moves values between lanes."),
    _Advice(r"^s_(?:delay_alu|clause)$", EVERY, "It is only a hint, so drop it."),
)


def is_charted(gpu: Target) -> bool:
    """Whether LLVM 22 knows it. gfx117x has instructions that the rest of its generation lacks."""
    return not (gpu.provisional or gpu.chipset.startswith("gfx117"))


@cache
def _generations() -> dict[tuple[str, str], set[str]]:
    lines = Path(__file__).with_name("intrinsics.tsv").read_text(encoding="ascii").splitlines()
    table = {}
    for kind, generations, names in (line.split("\t") for line in lines[2:]):
        table.update({(kind, name): set(generations.split()) for name in names.split()})
    return table


def _is_absent(kind: Kind, name: str, gpu: Target) -> bool:
    generations = _generations().get((kind, name))
    return generations is not None and gpu.generation.name not in generations


def lacks_builtin(name: str, gpu: Target) -> bool:
    """clang takes some builtins whose intrinsic it then cannot compile."""
    if not is_charted(gpu) or ("builtin", name) not in _generations():
        return False
    return _is_absent("builtin", name, gpu) or _is_absent("intrinsic", name, gpu)


def intrinsic_named(name: str) -> str:
    """Of an intrinsic with its overloaded types, or of an operation, without their prefixes. '' if it is unknown."""
    name = _INTRINSIC_OF.get(name, name.replace(".", "_"))
    while ("intrinsic", name) not in _generations():
        name, stripped = _OVERLOAD.subn("", name)
        if not stripped:
            return ""
    return name


def lacks_intrinsic(name: str, gpu: Target) -> bool:
    return is_charted(gpu) and _is_absent("intrinsic", intrinsic_named(name), gpu)


def lacks_instruction(mnemonic: str, gpu: Target) -> bool:
    return is_charted(gpu) and is_mnemonic(mnemonic) and without_encoding(mnemonic) not in opcodes_of(gpu.generation)


def lacks_every(prefix: str, gpu: Target) -> bool:
    return is_charted(gpu) and not any(name.startswith(prefix) for name in opcodes_of(gpu.generation))


def lack_in_words(written: str, name: str, gpu: Target) -> str:
    usual = (advice.words for advice in _ADVICE if gpu.generation in advice.on and re.search(advice.names, name))
    return f"{gpu} has no `{written}`. {next(usual, '')}".rstrip()
