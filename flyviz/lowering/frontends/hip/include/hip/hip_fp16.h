// Stands in for HIP's header where ROCm is not installed.
#pragma once

#include <flyviz/narrow_floats.h>

FLYVIZ_NARROW_FLOAT(__half, __half2, _Float16, half)
using half = __half;
using half2 = __half2;
