/* Calls sample.arr through its object file. */

#include "sample.h"

#include <stdio.h>

int main(void) {
  int32_t values[] = {4, -7, 0, 1};
  int64_t indices[] = {0, -1}, next;
  arrjit_int32_1d x = {values, {4}}, taken;
  arrjit_int64_1d at = {indices, {2}};
  arrjit_float32_0d scaled;
  arrjit_error *error;
  if (sample(&x, &at, 3, 0.5f, &taken, &scaled, &next, NULL, &error)) {
    puts(error->message);
    return 1;
  }
  for (int64_t i = 0; i < taken.shape[0]; ++i)
    printf("%d ", taken.data[i]);
  printf("%g %d\n", *scaled.data, (int)next);
  return 0;
}
