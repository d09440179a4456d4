// A double-buffered 128x128x64 half-precision GEMM and ReLU in four waves: about 900 instructions on gfx942.
#include "../tests/simulation/kernels/prelude.h"

using Eight = Vector<_Float16, 8>;
using Sum = Vector<float, 4>;
constexpr int TILE = 128, DEPTH = 64, ROW = DEPTH / 8;

__device__ int swizzled(int row, int column) { return row * ROW + (column ^ row % ROW); }

KERNEL(256) gemm(const Eight* a, const Eight* b, _Float16* c, int n, int k, float scale) {
  __shared__ Eight tiles[2][2][TILE * ROW];
  int thread = thread_x(), lane = thread % 64, wave = thread / 64;
  Eight next[2][4];
  Sum sums[4][4] = {};
  auto fetch = [&](int step) {
    for (int part = 0; part < 4; ++part) {
      int row = part * 32 + thread / ROW, column = step * ROW + thread % ROW;
      next[0][part] = a[(long)(block_y() * TILE + row) * (k / 8) + column];
      next[1][part] = b[(long)(block_x() * TILE + row) * (k / 8) + column];
    }
  };
  auto store = [&](int buffer) {
    for (int side = 0; side < 2; ++side)
      for (int part = 0; part < 4; ++part)
        tiles[buffer][side][swizzled(part * 32 + thread / ROW, thread % ROW)] = next[side][part];
    __syncthreads();
  };
  auto multiply = [&](int buffer) {
    for (int half = 0; half < 2; ++half)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) {
          Eight left = tiles[buffer][0][swizzled(wave / 2 * 64 + i * 16 + lane % 16, half * 4 + lane / 16)];
          Eight right = tiles[buffer][1][swizzled(wave % 2 * 64 + j * 16 + lane % 16, half * 4 + lane / 16)];
          sums[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(left.lo, right.lo, sums[i][j], 0, 0, 0);
          sums[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(left.hi, right.hi, sums[i][j], 0, 0, 0);
        }
  };
  fetch(0);
  store(0);
  int steps = k / DEPTH;
  for (int step = 1; step < steps; step += 2) {
    fetch(step);
    multiply(0);
    store(1);
    fetch(step + 1);
    multiply(1);
    store(0);
  }
  multiply(0);
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      for (int part = 0; part < 4; ++part) {
        int row = block_y() * TILE + wave / 2 * 64 + i * 16 + lane / 16 * 4 + part;
        c[(long)row * n + block_x() * TILE + wave % 2 * 64 + j * 16 + lane % 16] = __builtin_fmaxf(sums[i][j][part] * scale, 0);
      }
}
