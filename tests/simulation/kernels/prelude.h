// The little of HIP's runtime header that these kernels use, so that clang needs no ROCm.
#define __device__ __attribute__((device, always_inline)) inline
#define __shared__ __attribute__((shared))

#ifdef NO_LAUNCH_BOUNDS
#define KERNEL(threads) extern "C" __attribute__((global)) void
#else
#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void
#endif

#ifdef DYNAMIC_LDS
#define LDS_ARRAY(type, name, count) extern __shared__ type name[]
#else
#define LDS_ARRAY(type, name, count) __shared__ type name[count]
#endif

#ifdef __GFX9__
constexpr int WAVE = 64;
#else
constexpr int WAVE = 32;
#endif

template <class Element, int count> using Vector = Element __attribute__((ext_vector_type(count)));

__device__ int thread_x() { return __builtin_amdgcn_workitem_id_x(); }
__device__ int thread_y() { return __builtin_amdgcn_workitem_id_y(); }
__device__ int block_x() { return __builtin_amdgcn_workgroup_id_x(); }
__device__ int block_y() { return __builtin_amdgcn_workgroup_id_y(); }
__device__ int block_width() { return __builtin_amdgcn_workgroup_size_x(); }

__device__ void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__device__ float shuffle_xor(float value, int mask) {
  int source = (thread_x() % WAVE) ^ mask;
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(4 * source, __builtin_bit_cast(int, value)));
}
