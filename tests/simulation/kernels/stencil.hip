// threads: 256
#include "prelude.h"

KERNEL(256) stencil(const float* in, float* out, const int* step_counts) {
  LDS_ARRAY(float, cells, 256 + 2);
  int cell = thread_x() + 1;
  const float* segment = in + block_x() * 256;
  cells[cell] = segment[cell];
  if (thread_x() == 0) cells[0] = segment[0];
  if (thread_x() == 255) cells[257] = segment[257];
  __syncthreads();
  int steps = step_counts[block_x()];
  for (int step = 0; step < steps; ++step) {
    float mean = (cells[cell - 1] + cells[cell] + cells[cell + 1]) * 0.333f;
    __syncthreads();
    cells[cell] = mean;
    __syncthreads();
  }
  out[block_x() * 256 + thread_x()] = cells[cell];
}
