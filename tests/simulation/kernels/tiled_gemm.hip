// threads: 16x16
#include "prelude.h"

KERNEL(256) tiled_gemm(const float* a, const float* b, float* c, int columns, int depth) {
  LDS_ARRAY(float, tiles, 2 * 256);
  int x = thread_x();
  int y = thread_y();
  int row = block_y() * 16 + y;
  int column = block_x() * 16 + x;
  float sum = 0.0f;
  for (int start = 0; start < depth; start += 16) {
    tiles[y * 16 + x] = start + x < depth ? a[row * depth + start + x] : 0.0f;
    tiles[256 + y * 16 + x] = start + y < depth ? b[(start + y) * columns + column] : 0.0f;
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += tiles[y * 16 + k] * tiles[256 + k * 16 + x];
    __syncthreads();
  }
  c[row * columns + column] = sum;
}
