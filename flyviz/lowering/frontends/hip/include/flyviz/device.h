// What kernels call: their indices, barriers, shuffles, atomics and bit tricks.
#pragma once

#include <type_traits>

#define FLYVIZ_DEVICE __device__ inline __attribute__((always_inline))

#define FLYVIZ_INDEX(name, function)                                       \
  extern "C" __device__ __attribute__((const)) size_t function(unsigned); \
  struct flyviz_##name {                                                   \
    __declspec(property(get = get_x)) unsigned x;                          \
    __declspec(property(get = get_y)) unsigned y;                          \
    __declspec(property(get = get_z)) unsigned z;                          \
    static FLYVIZ_DEVICE unsigned get_x() { return function(0); }          \
    static FLYVIZ_DEVICE unsigned get_y() { return function(1); }          \
    static FLYVIZ_DEVICE unsigned get_z() { return function(2); }          \
    FLYVIZ_DEVICE operator dim3() const { return {x, y, z}; }              \
  };                                                                       \
  static constexpr __device__ flyviz_##name name{};
FLYVIZ_INDEX(threadIdx, __ockl_get_local_id)
FLYVIZ_INDEX(blockIdx, __ockl_get_group_id)
FLYVIZ_INDEX(blockDim, __ockl_get_local_size)
FLYVIZ_INDEX(gridDim, __ockl_get_num_groups)
#undef FLYVIZ_INDEX
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

static constexpr __device__ struct {
  FLYVIZ_DEVICE operator int() const { return __builtin_amdgcn_wavefrontsize(); }
} warpSize{};

FLYVIZ_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
FLYVIZ_DEVICE void __syncwarp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
FLYVIZ_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
FLYVIZ_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
FLYVIZ_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

FLYVIZ_DEVICE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
FLYVIZ_DEVICE unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote); }
FLYVIZ_DEVICE unsigned long long __activemask() { return __ballot(1); }
FLYVIZ_DEVICE int __any(int vote) { return __ballot(vote) != 0; }
FLYVIZ_DEVICE int __all(int vote) { return __ballot(!vote) == 0; }

namespace flyviz {
template <class T> FLYVIZ_DEVICE T from_lane(T value, int lane) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(lane << 2, word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}
}  // namespace flyviz

template <class T> FLYVIZ_DEVICE T __shfl(T value, int lane, int width = warpSize) {
  return flyviz::from_lane(value, (__lane_id() & -width) + (lane & (width - 1)));
}
template <class T> FLYVIZ_DEVICE T __shfl_up(T value, unsigned distance, int width = warpSize) {
  int own = __lane_id(), other = own - distance;
  return flyviz::from_lane(value, other < (own & -width) ? own : other);
}
template <class T> FLYVIZ_DEVICE T __shfl_down(T value, unsigned distance, int width = warpSize) {
  int own = __lane_id();
  return flyviz::from_lane(value, int((own & (width - 1)) + distance) >= width ? own : own + distance);
}
template <class T> FLYVIZ_DEVICE T __shfl_xor(T value, int mask, int width = warpSize) {
  int own = __lane_id(), other = own ^ mask;
  return flyviz::from_lane(value, other >= ((own + width) & -width) ? own : other);
}
#define __shfl_sync(lanes, ...) __shfl(__VA_ARGS__)
#define __shfl_up_sync(lanes, ...) __shfl_up(__VA_ARGS__)
#define __shfl_down_sync(lanes, ...) __shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(lanes, ...) __shfl_xor(__VA_ARGS__)

// Without -munsafe-fp-atomics, HIP's float atomics work on any memory, which can take a compare-and-swap loop.
#if __has_extension(clang_atomic_attributes) && !defined(__AMDGCN_UNSAFE_FP_ATOMICS__)
#define FLYVIZ_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define FLYVIZ_ANY_MEMORY
#endif
#define FLYVIZ_ATOMIC(name, builtin)                                                                       \
  template <class T, class V> FLYVIZ_DEVICE T name(T* address, V value) {                                  \
    if (std::is_floating_point<T>::value) {                                                                \
      FLYVIZ_ANY_MEMORY { return builtin(address, T(value), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); } \
    }                                                                                                      \
    return builtin(address, T(value), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);                         \
  }
FLYVIZ_ATOMIC(atomicAdd, __hip_atomic_fetch_add)
FLYVIZ_ATOMIC(atomicSub, __hip_atomic_fetch_sub)
FLYVIZ_ATOMIC(atomicMin, __hip_atomic_fetch_min)
FLYVIZ_ATOMIC(atomicMax, __hip_atomic_fetch_max)
FLYVIZ_ATOMIC(atomicAnd, __hip_atomic_fetch_and)
FLYVIZ_ATOMIC(atomicOr, __hip_atomic_fetch_or)
FLYVIZ_ATOMIC(atomicXor, __hip_atomic_fetch_xor)
FLYVIZ_ATOMIC(atomicExch, __hip_atomic_exchange)
#undef FLYVIZ_ATOMIC
template <class T, class E, class V> FLYVIZ_DEVICE T atomicCAS(T* address, E expected, V value) {
  T seen = expected;
  __hip_atomic_compare_exchange_strong(address, &seen, T(value), __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return seen;
}
FLYVIZ_DEVICE unsigned atomicInc(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}
FLYVIZ_DEVICE unsigned atomicDec(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}

template <class T> FLYVIZ_DEVICE T __ldg(const T* address) { return *address; }
FLYVIZ_DEVICE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
FLYVIZ_DEVICE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
FLYVIZ_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
FLYVIZ_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
FLYVIZ_DEVICE unsigned __ffs(int x) { return __builtin_ffs(x); }
FLYVIZ_DEVICE unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
FLYVIZ_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
FLYVIZ_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
FLYVIZ_DEVICE unsigned __bitextract_u32(unsigned x, unsigned at, unsigned bits) { return __builtin_amdgcn_ubfe(x, at, bits); }
FLYVIZ_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
FLYVIZ_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
FLYVIZ_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
FLYVIZ_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
FLYVIZ_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
FLYVIZ_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
FLYVIZ_DEVICE long long clock64() { return __builtin_readcyclecounter(); }
FLYVIZ_DEVICE void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
FLYVIZ_DEVICE void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

extern "C" __device__ int printf(const char*, ...);
extern "C" FLYVIZ_DEVICE void __assert_fail(const char*, const char*, unsigned, const char*) { __builtin_trap(); }
