// Stands in for HIP's header where ROCm is not installed.
#pragma once

#include <flyviz/narrow_floats.h>

FLYVIZ_NARROW_FLOAT(__hip_bfloat16, __hip_bfloat162, __bf16, bfloat16)
