/* arrjit compile kernels.arr --emit=obj -o kernels.o
 * cc rows.c kernels.o $(pkg-config --cflags --libs arrjit-runtime) */

#include "kernels.h"

#include <stdio.h>

int main(void) {
  float values[] = {0, 0, 0, 2, 4, 6};
  arrjit_float32_2d x = {.data = values, .shape = {2, 3}};
  arrjit_float32_2d y;
  arrjit_error *error;
  if (scale(&x, 0.5, NULL, &error) || softmax(&x, &y, NULL, &error)) {
    fprintf(stderr, "%s\n", error->formatted);
    return 1;
  }
  for (const float *row = y.data; row < y.data + 6; row += 3)
    printf("%.3f %.3f %.3f\n", row[0], row[1], row[2]);
  arrjit_array_release(y.owner);
  return 0;
}
