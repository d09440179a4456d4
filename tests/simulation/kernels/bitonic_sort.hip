// threads: 128
#include "prelude.h"

KERNEL(128) bitonic_sort(int* data) {
  LDS_ARRAY(int, keys, 128);
  int thread = thread_x();
  keys[thread] = data[thread];
  __syncthreads();
#pragma nounroll
  for (int run = 2; run <= 128; run *= 2) {
#pragma nounroll
    for (int distance = run / 2; distance > 0; distance /= 2) {
      int partner = thread ^ distance;
      if (partner > thread) {
        int low = keys[thread];
        int high = keys[partner];
        bool ascending = (thread & run) == 0;
        if ((low > high) == ascending) {
          keys[thread] = high;
          keys[partner] = low;
        }
      }
      __syncthreads();
    }
  }
  data[thread] = keys[thread];
}
