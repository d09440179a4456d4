// threads: 256
#include "prelude.h"

KERNEL(256) histogram(const unsigned char* in, int* out, int count) {
  LDS_ARRAY(int, bins, 256);
  bins[thread_x()] = 0;
  __syncthreads();
  for (int index = thread_x(); index < count; index += 256)
    __hip_atomic_fetch_add(&bins[in[index]], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  __syncthreads();
  __hip_atomic_fetch_add(&out[thread_x()], bins[thread_x()], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
