"""A small kernel for the Timeline to open on."""

PIPELINED_LOOP = """\
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
sum_rows:
  s_load_dwordx4 s[4:7], s[0:1], 0x0
  s_load_dword s8, s[0:1], 0x10
  v_lshlrev_b32 v0, 2, v0
  v_mov_b32 v6, v0
  v_mov_b32 v5, 0
  s_waitcnt lgkmcnt(0)
  global_load_dword v1, v0, s[4:5]
  global_load_dword v2, v0, s[4:5] offset:256
.Lloop:
  v_add_u32 v0, 512, v0
  s_waitcnt vmcnt(1)
  ds_write_b32 v6, v1
  global_load_dword v1, v0, s[4:5]
  s_waitcnt vmcnt(1)
  ds_write_b32 v6, v2 offset:4096
  global_load_dword v2, v0, s[4:5] offset:256
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v3, v6 offset:4
  ds_read_b32 v4, v6 offset:4100
  s_waitcnt lgkmcnt(0)
  v_add_f32 v5, v5, v3
  s_waitcnt lgkmcnt(0)
  v_add_f32 v5, v5, v4
  s_barrier
  s_sub_i32 s8, s8, 1
  s_cmp_gt_i32 s8, 0
  s_cbranch_scc1 .Lloop
  global_store_dword v6, v5, s[6:7]
  s_endpgm
"""
