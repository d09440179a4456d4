"""What LLVM's tables do not say of an opcode, by patterns for its mnemonic. In each list the first match wins."""

_VECTOR = "(?:t?buffer|global|scratch|cluster)"
_LDS_MATH = "(?:pk_|cond_)?(?:add|sub|rsub|inc|dec|min|max|and|or|xor|mskor|cmpst|cmpstore|wrap)"

# The events of flyviz/isa/events.py, after LLVM 22's SIInsertWaitcnts.
EVENTS = (
    (r"(?:global|flat|s|s_buffer)_prefetch|s_atc_probe|ds_nop", "prefetch"),
    (r"global_inv", "counted cache invalidation"),
    (r"global_wb|buffer_wbl2", "cache write-back"),
    (r"buffer_(?:inv|wbinvl1|gl[01]_inv)|s_icache_inv", "cache invalidation"),
    (rf"{_VECTOR}_load_(?:async_to_)?lds", "copy to LDS"),
    (r"global_store_async_from_lds|buffer_store_lds", "copy from LDS"),
    (r"ds_atomic_async_barrier_arrive", "async barrier arrival"),
    (r"tensor_(?:load_to|store_from)_lds", "tensor copy"),
    (rf"{_VECTOR}_load_|image_(?:load|get_resinfo)", "vector load"),
    (rf"{_VECTOR}_store_|image_store", "vector store"),
    (rf"(?:{_VECTOR}|image)_atomic_", "atomic"),
    (r"flat_load_", "flat load"),
    (r"flat_store_", "flat store"),
    (r"flat_atomic_", "flat atomic"),
    (r"image_(?:sample|gather|get_lod|msaa_load)", "image sample"),
    (r"image_bvh", "ray-tracing query"),
    (r"exp(?:ort)?$|(?:lds|ds)_(?:param|direct)_load", "export"),
    (r"ds_gws_", "GDS operation"),
    (r"ds_(?:read|load)", "LDS read"),
    (r"ds_(?:swizzle|b?permute)", "lane shuffle"),
    (r"ds_(?:\w+_rtn|append|consume|bvh_stack|ordered_count)", "returning LDS atomic"),
    (rf"ds_(?:write|store|{_LDS_MATH}_)", "LDS write"),
    (r"s_(?:buffer_|scratch_)?load_|s_mem(?:real)?time|s_get_barrier_state|s_get_waveid", "scalar load"),
    (r"s_(?:buffer_)?atomic_", "scalar atomic"),
    (r"s_(?:buffer_|scratch_)?store_|s_dcache_|s_gl1_inv", "scalar store"),
    (r"s_sendmsg_rtn|s_barrier_leave", "returning message"),
    (r"s_barrier_signal_isfirst", "barrier signal"),
    (r"s_sendmsg", "message"),
)

CONTROL = (
    (r"s_branch$", "branch"),
    (r"s_cbranch_(?!\w_fork|join)|s_subvector_loop", "conditional"),
    (r"s_endpgm|s_code_end", "end"),
    (r"s_set_?pc|s_add_pc|s_rfe|s_cbranch", "jump"),
    (r"s_swap_?pc|s_call", "call"),
    (r"s_barrier(?:_signal(?:_isfirst)?|_wait)?$", "barrier"),
    (r"s_getreg|s_get_shader_cycles|s_mem(?:real)?time|s_trap|s_sleep|s_ttrace|s_sethalt", "fence"),
    (r"s_(?:wakeup_)?barrier", "fence"),
)

TRAITS = (
    (r"\w+_movrel|v_swaprel|s_set_gpr_idx_on", "indexed"),
    (r"(?:lds|ds)_(?:param|direct)_load", "result-on-expcnt"),
    (r"\w+_(?:load|read)\w*_d16_hi", "high-half"),
    (r"\w+_(?:load|read)(?!\w*_xy)\w*_d16|t?buffer_load_d16_format_x$", "low-half"),
    (r"s_wait_idle", "waits-for-all"),
    (r"s_wait_alu|s_waitcnt_depctr|s_delay_alu|s_wait_xcnt|s_wait_event", "unchecked-wait"),
    (r"s_wait", "wait"),
    (r"s_barrier_wait", "barrier-wait"),
    (r"s_get_?pc", "reads-pc"),
    (r"s_add_pc", "relative-jump"),
    (r"s_set_vgpr_msb", "sets-msb"),
    (r"s_setreg", "sets-register"),
)

UNITS = ((r"v_accvgpr|v_illegal", "valu"), (r"tensor_", "vmem"))

# Where the order of LLVM's operands is not that of the text, or an old value is kept without being tied.
ROLES = (
    (r"image_bvh(?:8|_dual)_intersect_ray", "wrrbbrr"),
    (r"image_bvh", "wrr"),
    (r"image_(?:sample|gather)", "wrrr"),  # addresses in brackets may be one operand or many
    (r"v_cvt_scalef32_sr_pk_fp4", "brrr"),
    (r"s_bitset|s_cmov_", "br"),
    (r"s_cmovk_|s_subvector_loop", "b"),
    (r"flat_load_\w*d16", "wr"),
    (r"v_(?:add|sub)_i32", "wrr"),
    (r"v_dual_dot2acc", "brr"),
    (r"v_dual_bitop2", "wrr"),
    (r"exp(?:ort)?$", ""),
)

# Which field of s_set_vgpr_msb extends each operand: src0 is 0, src1 1, src2 2 and dst 3. The rest go by roles.
MSB_FIELDS = (
    (r"t?buffer_", "30"),
    (r"\w+_store_addtid", "1"),
    (r"\w+_async_to_lds", "30"),
    (r"v_swap|v_permlane16_swap", "30"),
)

# Mnemonics that LLVM 24's assembler has and LLVM 22's lacks, each with one whose operands are alike.
_TRUE16 = {"v_mov_b16": "v_mov_b32", "v_swap_b16": "v_swap_b32"}  # LLVM 22 takes these only with +real-true16
NEWER = {
    "RDNA4": _TRUE16,
    "GFX125": {
        **_TRUE16,
        **dict.fromkeys(("v_pk_add_f64", "v_pk_mul_f64", "v_pk_max_num_f64", "v_pk_min_num_f64"), "v_pk_add_f32"),
        **dict.fromkeys(("v_pk_add_nc_u64", "v_pk_sub_nc_u64"), "v_pk_add_f32"),
        **dict.fromkeys(("v_pk_fma_f64", "v_pk_lshl_add_u64"), "v_pk_fma_f32"),
        "v_wmma_f64_16x16x4_f64": "v_wmma_f32_16x16x4_f32",
    },
}

# The classes that hazards name, where LLVM's flags do not give them. Here every match counts.
CLASSES = (
    (r"v_mfma_f64", "dgemm"),
    (r"v_smfmac|v_mfma_(?!f64|\w+[\d_]f32$)|v_s?wmmac?_(?!\w+_f(?:32|64)$)", "xdl"),
    (r"v_smfmac|v_swmmac", "sparse"),
    (r"\w+_f8f6f4", "f8f6f4"),
    (r"v_wmma_\w+_16x16x64_[fb][pf]8", "faster-on-b0"),
    (r"v_accvgpr_read", "accvgpr-read"),
    (r"v_accvgpr_write", "accvgpr-write"),
    (r"v_read(?:first)?lane", "readlane"),
    (r"v_writelane", "writelane"),
    (r"v_permlane", "permlane"),
    (r"v_(?:addc|subb|subbrev)_|v_\w+_co_ci_", "carry-in"),
    (r"v_div_fmas", "div-fmas"),
    (r"v_fmac?_f64", "fma-f64"),
    (r"v_cndmask|v_(?:addc|subb|subbrev)_|v_\w+_co_ci_|v_div_fmas", "lane-mask"),
    (r"v_cvt_(?:scalef32_)?sr_[fb][pf]8|v_cvt_scalef32_pk_fp4", "byte-select"),
    (r"v_cvt_scalef32_sr_pk_fp4", "nibble-select"),
    (r"v_pk_(?!fmac)|v_dot\d_", "packed"),
    (r"v_(?:fma|mad)_mix", "mix"),
    (r"ds_nop", "ds-nop"),
    (r"v_wmma_scale", "scaled"),
    (r"v_nop", "v-nop"),
    (r"s_nop", "s-nop"),
    (r"s_setreg", "setreg"),
    (r"s_getreg", "getreg"),
    (r"s_[gs]etreg", "hwreg"),
    (r"s_setvskip", "setvskip"),
    (r"s_rfe", "rfe"),
    (r"s_movrel|s_sendmsg|s_ttracedata|v_interp|ds_\w+_addtid|ds_gws|ds_ordered_count", "reads-m0-early"),
)

# LLVM's model has no one figure for these. An f8f6f4 instruction takes twice as many where an input has 8 bits.
PASSES = (
    (r"v_mfma\w+_16x16x128_f8f6f4", 4),
    (r"v_mfma\w+_32x32x64_f8f6f4", 8),
    (r"v_wmma\w+_f8f6f4", 2),
    (r"v_wmma_f32_16x16x4_f32", 4),
)
