/* A stand-in libamdhip64.so. Each entry point hands its arguments to stand_in_hip/, in the calling process. */
#include <stdio.h>

int PyGILState_Ensure(void);
void PyGILState_Release(int);
int PyRun_SimpleStringFlags(const char *, void *);

static int forward(const char *name, long *arguments) {
  char code[200];
  int status = 999;
  snprintf(code, sizeof code, "import stand_in_hip; stand_in_hip.enter('%s', %ld, %ld)", name, (long)arguments, (long)&status);
  int lock = PyGILState_Ensure();
  PyRun_SimpleStringFlags(code, 0);
  PyGILState_Release(lock);
  return status;
}

#define ENTRY(name) \
  int name(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) { \
    return forward(#name, (long[]){a, b, c, d, e, f, g, h, i, j, k}); \
  }

ENTRY(hipDeviceGetAttribute)
ENTRY(hipDeviceSynchronize)
ENTRY(hipFree)
ENTRY(hipGetDeviceCount)
ENTRY(hipGetDevicePropertiesR0600)
ENTRY(hipMalloc)
ENTRY(hipMemGetInfo)
ENTRY(hipMemcpy)
ENTRY(hipModuleGetFunction)
ENTRY(hipModuleLaunchKernel)
ENTRY(hipModuleLoadData)
ENTRY(hipModuleUnload)
ENTRY(hipRuntimeGetVersion)
ENTRY(hipSetDevice)
