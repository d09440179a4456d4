// float4 and its like.
#pragma once

#define FLYVIZ_BOTH __host__ __device__ inline __attribute__((always_inline))

namespace flyviz {
template <class T, int N> struct vector;
template <class T> struct vector<T, 1> { T x; };
template <class T> struct alignas(2 * sizeof(T)) vector<T, 2> { T x, y; };
template <class T> struct vector<T, 3> { T x, y, z; };
template <class T> struct alignas(4 * sizeof(T)) vector<T, 4> { T x, y, z, w; };

#define FLYVIZ_OPERATOR(op)                                                                          \
  template <class T, int N> FLYVIZ_BOTH vector<T, N>& operator op##=(vector<T, N>& a, vector<T, N> b) { \
    a.x op##= b.x;                                                                                   \
    if constexpr (N > 1) a.y op##= b.y;                                                              \
    if constexpr (N > 2) a.z op##= b.z;                                                              \
    if constexpr (N > 3) a.w op##= b.w;                                                              \
    return a;                                                                                        \
  }                                                                                                  \
  template <class T, int N> FLYVIZ_BOTH vector<T, N>& operator op##=(vector<T, N>& a, decltype(a.x) b) { \
    return a op##= filled<T, N>(b);                                                                  \
  }                                                                                                  \
  template <class T, int N> FLYVIZ_BOTH vector<T, N> operator op(vector<T, N> a, vector<T, N> b) { return a op##= b; }  \
  template <class T, int N> FLYVIZ_BOTH vector<T, N> operator op(vector<T, N> a, decltype(a.x) b) { return a op##= b; } \
  template <class T, int N, class S, class = decltype(T(S()))>                                       \
  FLYVIZ_BOTH vector<T, N> operator op(S a, vector<T, N> b) { return filled<T, N>(a) op b; }

template <class T, int N> FLYVIZ_BOTH vector<T, N> filled(T value) {
  vector<T, N> all{value};
  if constexpr (N > 1) all.y = value;
  if constexpr (N > 2) all.z = value;
  if constexpr (N > 3) all.w = value;
  return all;
}
FLYVIZ_OPERATOR(+)
FLYVIZ_OPERATOR(-)
FLYVIZ_OPERATOR(*)
FLYVIZ_OPERATOR(/)
#undef FLYVIZ_OPERATOR
}  // namespace flyviz

#define FLYVIZ_VECTORS(name, T)                                             \
  using name##1 = flyviz::vector<T, 1>;                                     \
  using name##2 = flyviz::vector<T, 2>;                                     \
  using name##3 = flyviz::vector<T, 3>;                                     \
  using name##4 = flyviz::vector<T, 4>;                                     \
  FLYVIZ_BOTH name##1 make_##name##1(T x) { return {x}; }                   \
  FLYVIZ_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }           \
  FLYVIZ_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }   \
  FLYVIZ_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
FLYVIZ_VECTORS(char, char)
FLYVIZ_VECTORS(uchar, unsigned char)
FLYVIZ_VECTORS(short, short)
FLYVIZ_VECTORS(ushort, unsigned short)
FLYVIZ_VECTORS(int, int)
FLYVIZ_VECTORS(uint, unsigned)
FLYVIZ_VECTORS(long, long)
FLYVIZ_VECTORS(ulong, unsigned long)
FLYVIZ_VECTORS(longlong, long long)
FLYVIZ_VECTORS(ulonglong, unsigned long long)
FLYVIZ_VECTORS(float, float)
FLYVIZ_VECTORS(double, double)
#undef FLYVIZ_VECTORS

struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
