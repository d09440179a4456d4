// Stands in for HIP's header where ROCm is not installed.
#pragma once

#include <hip/hip_runtime.h>
