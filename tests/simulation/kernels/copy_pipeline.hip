// threads: 256
// Three buffers, two copies in flight. RDNA has no copies to LDS, so there they go through registers.
#include "prelude.h"

using GlobalPointer = __attribute__((address_space(1))) int*;
using LdsPointer = __attribute__((address_space(3))) int*;

__device__ void start_copy(const int* tile, int* buffer) {
  int thread = thread_x();
#if defined(__GFX9__)
  __builtin_amdgcn_global_load_lds((GlobalPointer)(tile + thread), (LdsPointer)(buffer + thread / WAVE * WAVE), 4, 0, 0);
#elif defined(__gfx1250__)
  __builtin_amdgcn_global_load_async_to_lds_b32((GlobalPointer)(tile + thread), (LdsPointer)(buffer + thread), 0, 0);
#else
  buffer[thread] = tile[thread];
#endif
}

// __syncthreads would wait for every copy on gfx9.
template <int copies_in_flight> __device__ void publish() {
#if defined(__GFX9__)
  asm volatile("s_waitcnt vmcnt(%0)\n\ts_barrier" ::"n"(copies_in_flight) : "memory");
#else
#if defined(__gfx1250__)
  __builtin_amdgcn_s_wait_asynccnt(copies_in_flight);
#endif
  __syncthreads();
#endif
}

// So would a read of LDS that the compiler can see.
__device__ int read_lds(int* address) {
#if defined(__GFX9__)
  int value;
  asm volatile("ds_read_b32 %0, %1\n\ts_waitcnt lgkmcnt(0)" : "=v"(value) : "v"((LdsPointer)address) : "memory");
  return value;
#else
  return *address;
#endif
}

KERNEL(256) copy_pipeline(const int* in, int* out, int length) {
  LDS_ARRAY(int, buffers, 3 * 256);
  int sum = 0;
  start_copy(in, buffers);
  start_copy(in + 256, buffers + 256);
#pragma nounroll
  for (int tile = 0; tile < length / 32; ++tile) {
    publish<1>();
    start_copy(in + (tile + 2) * 256, buffers + (tile + 2) % 3 * 256);
    sum += read_lds(buffers + tile % 3 * 256 + 255 - thread_x());
  }
  publish<0>();
  out[thread_x()] = sum;
}
