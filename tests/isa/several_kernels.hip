// Each kernel has a race. Between them they need calls, the workgroup's id, masks of lanes and preloaded arguments.
#include "../simulation/kernels/prelude.h"
#define CALLED __attribute__((device, noinline))

__shared__ float tile[256];

CALLED void put(float* to, float value) { to[thread_x()] = value; }
CALLED float mirror(float value) {
  tile[thread_x()] = value;
  return tile[255 - thread_x()];
}
CALLED float mirror_twice(float value) { return 2 * mirror(value); }

KERNEL(256) through_a_pointer(float* out) {
  __shared__ float row[256];
  put(row, out[thread_x()]);
  out[thread_x()] = row[255 - thread_x()];
}

KERNEL(256) in_a_callee(float* out) { out[thread_x()] = mirror_twice(out[thread_x()]); }

KERNEL(256) by_workgroup(float* out) {
  __shared__ float row[256];
  row[(thread_x() + block_x() + block_y()) & 255] = out[thread_x()];
  out[thread_x()] = row[255 - thread_x()];
}

// A template has a section of its own.
template <int> __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void by_role(float* out, int trips) {
  __shared__ float halves[2][128];
  float sum = 0;
  if (__builtin_amdgcn_readfirstlane(thread_x() / 128) == 0) {
    for (int trip = 0; trip < trips; trip++) {
      halves[trip & 1][thread_x()] = out[trip * 128 + thread_x()];
      __syncthreads();
    }
  } else {
    for (int trip = 0; trip < trips; trip++) {
      __syncthreads();
      sum += halves[~trip & 1][thread_x() - 128];
    }
  }
  out[thread_x()] = sum;
}
template __attribute__((global)) void by_role<0>(float*, int);
