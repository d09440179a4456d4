// threads: 256
#include "prelude.h"

KERNEL(256) tree_reduction(const float* in, float* out, int count) {
  LDS_ARRAY(float, sums, 256);
  int thread = thread_x();
  int index = block_x() * block_width() + thread;
  sums[thread] = index < count ? in[index] : 0.0f;
  __syncthreads();
  for (int stride = block_width() / 2; stride > 0; stride /= 2) {
    if (thread < stride) sums[thread] += sums[thread + stride];
    __syncthreads();
  }
  if (thread == 0) out[block_x()] = sums[0];
}
