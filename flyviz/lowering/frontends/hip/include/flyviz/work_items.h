// The four functions of ROCm's device library behind threadIdx, blockIdx, blockDim and gridDim, for where it is absent.
#pragma once

#define FLYVIZ_BY_AXIS(function, builtin)                                                                   \
  extern "C" __device__ inline __attribute__((always_inline, const)) size_t function(unsigned axis) {       \
    return axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() : builtin##_z();                           \
  }
FLYVIZ_BY_AXIS(__ockl_get_local_id, __builtin_amdgcn_workitem_id)
FLYVIZ_BY_AXIS(__ockl_get_group_id, __builtin_amdgcn_workgroup_id)
FLYVIZ_BY_AXIS(__ockl_get_local_size, __builtin_amdgcn_workgroup_size)
#undef FLYVIZ_BY_AXIS

// From code object version 5 on, the hidden arguments start with the number of workgroups on each axis.
extern "C" __device__ inline __attribute__((always_inline, const)) size_t __ockl_get_num_groups(unsigned axis) {
  return ((const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr())[axis];
}
