// Each target's 16x16 half-precision matrix instruction, under one name.
#if defined(__GFX9__)
using Fragment = Vector<_Float16, 4>;
using Accumulator = Vector<float, 4>;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__GFX11__)
using Fragment = Vector<_Float16, 16>;
using Accumulator = Vector<float, 8>;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c)
#elif defined(__gfx1250__)
using Fragment = Vector<_Float16, 16>;
using Accumulator = Vector<float, 8>;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x32_f16(false, a, false, b, 0, c, false, false)
#else
using Fragment = Vector<_Float16, 8>;
using Accumulator = Vector<float, 8>;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)
#endif

// Four waves in a 2x2 grid. A tile holds two waves' worth of A, then two of B.
constexpr int THREADS = 4 * WAVE;

__device__ Accumulator multiply_tile(const Fragment* tile, Accumulator sum) {
  int wave = thread_x() / WAVE;
  int lane = thread_x() % WAVE;
  return MULTIPLY(tile[wave / 2 * WAVE + lane], tile[(2 + wave % 2) * WAVE + lane], sum);
}
