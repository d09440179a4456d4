// threads: 32x8
#include "prelude.h"

KERNEL(256) transpose(const float* in, float* out, int rows, int columns) {
  LDS_ARRAY(float, tile, 32 * 33);
  int x = thread_x();
  int y = thread_y();
  for (int top = 0; top < rows; top += 32) {
    for (int step = 0; step < 32; step += 8)
      tile[(y + step) * 33 + x] = in[(top + y + step) * columns + block_x() * 32 + x];
    __syncthreads();
    for (int step = 0; step < 32; step += 8)
      out[(block_x() * 32 + y + step) * rows + top + x] = tile[x * 33 + y + step];
    __syncthreads();
  }
}
