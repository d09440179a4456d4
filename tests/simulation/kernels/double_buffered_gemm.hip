// threads: 4 waves
#include "prelude.h"
#include "matrix.h"

KERNEL(THREADS) double_buffered_gemm(const Fragment* packed, Accumulator* out, int depth) {
  LDS_ARRAY(Fragment, tiles, 2 * THREADS);
  int thread = thread_x();
  int tile_count = (depth + 31) / 32;
  Accumulator sum = {};
  tiles[thread] = packed[thread];
  __syncthreads();
  for (int tile = 0; tile < tile_count; ++tile) {
    Fragment next = packed[(tile + 1) * THREADS + thread];
    sum = multiply_tile(tiles + tile % 2 * THREADS, sum);
    tiles[(tile + 1) % 2 * THREADS + thread] = next;
    __syncthreads();
  }
  out[thread] = sum;
}
