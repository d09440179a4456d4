// A 16-bit float as HIP has it: a class that converts to and from float, with a pair and a family of functions.
#pragma once

#include <hip/hip_runtime.h>

#define FLYVIZ_NARROW __host__ __device__ inline __attribute__((always_inline))

#define FLYVIZ_ARITHMETIC(One, Two, op, name)                                                   \
  FLYVIZ_NARROW One operator op(One a, One b) { return a.data op b.data; }                      \
  FLYVIZ_NARROW Two operator op(Two a, Two b) { return Two::of(a.lanes() op b.lanes()); }       \
  FLYVIZ_NARROW One& operator op##=(One& a, One b) { return a = a op b; }                       \
  FLYVIZ_NARROW Two& operator op##=(Two& a, Two b) { return a = a op b; }                       \
  FLYVIZ_NARROW One name(One a, One b) { return a op b; }                                       \
  FLYVIZ_NARROW Two name##2(Two a, Two b) { return a op b; }

#define FLYVIZ_COMPARISON(One, op, name)                                     \
  FLYVIZ_NARROW bool operator op(One a, One b) { return a.data op b.data; } \
  FLYVIZ_NARROW bool name(One a, One b) { return a op b; }

#define FLYVIZ_NARROW_FLOAT(One, Two, Scalar, word)                                                     \
  struct One {                                                                                          \
    Scalar data;                                                                                        \
    One() = default;                                                                                    \
    template <class T, class = decltype(static_cast<Scalar>(T()))>                                      \
    FLYVIZ_NARROW One(T value) : data(static_cast<Scalar>(value)) {}                                    \
    FLYVIZ_NARROW operator float() const { return data; }                                               \
  };                                                                                                    \
  struct alignas(4) Two {                                                                               \
    typedef Scalar Lanes __attribute__((ext_vector_type(2)));                                           \
    One x, y;                                                                                           \
    Two() = default;                                                                                    \
    FLYVIZ_NARROW Two(One x, One y) : x(x), y(y) {}                                                     \
    FLYVIZ_NARROW Lanes lanes() const { return __builtin_bit_cast(Lanes, *this); }                      \
    static FLYVIZ_NARROW Two of(Lanes lanes) { return __builtin_bit_cast(Two, lanes); }                 \
  };                                                                                                    \
  FLYVIZ_ARITHMETIC(One, Two, +, __hadd)                                                                \
  FLYVIZ_ARITHMETIC(One, Two, -, __hsub)                                                                \
  FLYVIZ_ARITHMETIC(One, Two, *, __hmul)                                                                \
  FLYVIZ_ARITHMETIC(One, Two, /, __hdiv)                                                                \
  FLYVIZ_COMPARISON(One, ==, __heq)                                                                     \
  FLYVIZ_COMPARISON(One, !=, __hne)                                                                     \
  FLYVIZ_COMPARISON(One, <, __hlt)                                                                      \
  FLYVIZ_COMPARISON(One, <=, __hle)                                                                     \
  FLYVIZ_COMPARISON(One, >, __hgt)                                                                      \
  FLYVIZ_COMPARISON(One, >=, __hge)                                                                     \
  FLYVIZ_NARROW One operator-(One a) { return -a.data; }                                                \
  FLYVIZ_NARROW One __hneg(One a) { return -a; }                                                        \
  FLYVIZ_NARROW One __habs(One a) { return __builtin_elementwise_abs(a.data); }                         \
  FLYVIZ_NARROW One __hmax(One a, One b) { return __builtin_fmaxf(a, b); }                              \
  FLYVIZ_NARROW One __hmin(One a, One b) { return __builtin_fminf(a, b); }                              \
  FLYVIZ_NARROW One __hfma(One a, One b, One c) { return __builtin_elementwise_fma(a.data, b.data, c.data); } \
  FLYVIZ_NARROW Two __hfma2(Two a, Two b, Two c) {                                                      \
    return Two::of(__builtin_elementwise_fma(a.lanes(), b.lanes(), c.lanes()));                         \
  }                                                                                                     \
  FLYVIZ_NARROW float __low2float(Two a) { return a.x; }                                                \
  FLYVIZ_NARROW float __high2float(Two a) { return a.y; }                                               \
  FLYVIZ_NARROW One __low2##word(Two a) { return a.x; }                                                 \
  FLYVIZ_NARROW One __high2##word(Two a) { return a.y; }                                                \
  FLYVIZ_NARROW One __float2##word(float x) { return x; }                                               \
  FLYVIZ_NARROW One __float2##word##_rn(float x) { return x; }                                          \
  FLYVIZ_NARROW float __##word##2float(One x) { return x; }                                             \
  FLYVIZ_NARROW Two __##word##2##word##2(One x) { return {x, x}; }                                      \
  FLYVIZ_NARROW Two __halves2##word##2(One x, One y) { return {x, y}; }                                 \
  FLYVIZ_NARROW Two make_##word##2(One x, One y) { return {x, y}; }                                     \
  FLYVIZ_NARROW Two __float2##word##2_rn(float x) { return {x, x}; }                                    \
  FLYVIZ_NARROW Two __floats2##word##2_rn(float x, float y) { return {x, y}; }                          \
  FLYVIZ_NARROW Two __float22##word##2_rn(float2 a) { return {a.x, a.y}; }                              \
  FLYVIZ_NARROW float2 __##word##22float2(Two a) { return make_float2(a.x, a.y); }                      \
  FLYVIZ_NARROW unsigned short __##word##_as_ushort(One x) { return __builtin_bit_cast(unsigned short, x); } \
  FLYVIZ_NARROW One __ushort_as_##word(unsigned short x) { return __builtin_bit_cast(One, x); }
