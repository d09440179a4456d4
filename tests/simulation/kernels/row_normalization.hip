// threads: 256
#include "prelude.h"

__device__ float block_sum(float value, float* wave_sums) {
  for (int mask = WAVE / 2; mask > 0; mask /= 2) value += shuffle_xor(value, mask);
  if (thread_x() % WAVE == 0) wave_sums[thread_x() / WAVE] = value;
  __syncthreads();
  float total = 0.0f;
  for (int wave = 0; wave < 256 / WAVE; ++wave) total += wave_sums[wave];
  __syncthreads();
  return total;
}

KERNEL(256) row_normalization(const float* in, float* out, int rows, int columns) {
  LDS_ARRAY(float, wave_sums, 256 / WAVE);
  if (block_x() >= rows) return;
  const float* row = in + block_x() * columns;
  float sum = 0.0f;
  for (int column = thread_x(); column < columns; column += 256) sum += row[column];
  float mean = block_sum(sum, wave_sums) / columns;
  float squares = 0.0f;
  for (int column = thread_x(); column < columns; column += 256) squares += (row[column] - mean) * (row[column] - mean);
  float scale = __builtin_amdgcn_rsqf(block_sum(squares, wave_sums) / columns);
  for (int column = thread_x(); column < columns; column += 256)
    out[block_x() * columns + column] = (row[column] - mean) * scale;
}
