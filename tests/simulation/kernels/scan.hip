// threads: 128
#include "prelude.h"

KERNEL(128) scan(const int* in, int* out) {
  LDS_ARRAY(int, sums, 2 * 128);
  int thread = thread_x();
  int current = 0;
  sums[thread] = in[block_x() * 128 + thread];
  __syncthreads();
#pragma nounroll
  for (int distance = 1; distance < 128; distance *= 2) {
    int sum = sums[current + thread];
    if (thread >= distance) sum += sums[current + thread - distance];
    current = 128 - current;
    sums[current + thread] = sum;
    __syncthreads();
  }
  out[block_x() * 128 + thread] = sums[current + thread];
}
