// Enough of the runtime's names for host code to parse. None of it is compiled, so the functions take anything.
#pragma once

enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorNotReady = 600, hipErrorUnknown = 999 };
enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault
};
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize = 8 };
enum { hipHostMallocDefault, hipStreamNonBlocking, hipHostMallocMapped };
#define hipStreamDefault 0
using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, sharedMemPerBlock;
  int warpSize, maxThreadsPerBlock, maxThreadsPerMultiProcessor, multiProcessorCount, clockRate, major, minor;
};

const char* hipGetErrorString(hipError_t);
const char* hipGetErrorName(hipError_t);
hipError_t hipGetLastError(...), hipPeekAtLastError(...), hipDeviceSynchronize(...), hipDeviceReset(...),
    hipGetDevice(...), hipSetDevice(...), hipGetDeviceCount(...), hipGetDeviceProperties(...),
    hipMalloc(...), hipMallocManaged(...), hipMallocAsync(...), hipHostMalloc(...), hipHostGetDevicePointer(...),
    hipFree(...), hipFreeAsync(...), hipHostFree(...), hipMemset(...), hipMemsetAsync(...),
    hipMemcpy(...), hipMemcpyAsync(...), hipMemcpyToSymbol(...), hipMemcpyFromSymbol(...), hipGetSymbolAddress(...),
    hipGetSymbolSize(...), hipStreamCreate(...), hipStreamCreateWithFlags(...), hipStreamDestroy(...),
    hipStreamSynchronize(...), hipStreamWaitEvent(...), hipEventCreate(...), hipEventDestroy(...), hipEventRecord(...),
    hipEventSynchronize(...), hipEventElapsedTime(...), hipFuncSetAttribute(...),
    hipOccupancyMaxPotentialBlockSize(...), hipOccupancyMaxActiveBlocksPerMultiprocessor(...);

// clang turns <<<...>>> into these.
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = 0);
extern "C" hipError_t hipLaunchKernel(const void*, dim3 grid, dim3 block, void**, size_t shared, hipStream_t stream);

#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) (kernel)<<<grid, block, shared, stream>>>(__VA_ARGS__)
