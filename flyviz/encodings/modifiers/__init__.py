"""The modifiers of vector and matrix instructions, and the constant operands that steer one."""

MODIFIERS = frozenset(
    [
        *("vop3", "op_sel", "omod", "vop3p", "v_cmp_class", "bitop3", "v_perm"),
        *("mfma", "mfma_scale", "cbsz", "abid", "blgp", "wmma", "wmma_scale"),
    ]
)
"""The encodings that are part of an instruction's text. Named here, so that asking loads no table."""
