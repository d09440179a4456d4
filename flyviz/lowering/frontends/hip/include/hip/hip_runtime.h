// Stands in for HIP's header where ROCm is not installed. clang's own headers give __global__ and the math functions.
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define FLYVIZ_BOUNDS_1(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define FLYVIZ_BOUNDS_2(threads, waves) FLYVIZ_BOUNDS_1(threads) __attribute__((amdgpu_waves_per_eu(waves)))
#define FLYVIZ_THIRD(first, second, third, ...) third
#define __launch_bounds__(...) FLYVIZ_THIRD(__VA_ARGS__, FLYVIZ_BOUNDS_2, FLYVIZ_BOUNDS_1, )(__VA_ARGS__)
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

#include <flyviz/vectors.h>
#include <flyviz/device.h>
#include <flyviz/host.h>
