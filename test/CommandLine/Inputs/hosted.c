/* Gives hosted.arr its external functions, and stops its endless loop. The
 * argument is the target. */

#include "hosted.h"

#include <stdio.h>
#include <string.h>

double halve(double x) { return x / 2; }

double by = 10;
double shift(const void *context, double x) {
  return x + *(const double *)context;
}

int main(int count, char **words) {
  double values[] = {1, 2, 3};
  arrjit_float64_1d x = {values, {3}}, y;
  arrjit_error *error;
  if (my_halved(&x, &y, NULL, &error) != ARRJIT_OK) {
    puts(error->message);
    return 1;
  }
  printf("%g %g %g\n", y.data[0], y.data[1], y.data[2]);
  arrjit_array_release(y.owner);
  if (count > 1 && strcmp(words[1], "cpu") != 0)
    return 0;

  int32_t one = 1;
  arrjit_int32_1d n = {&one, {1}};
  arrjit_call_options options = ARRJIT_INIT(arrjit_call_options);
  options.timeout_seconds = 0.05;
  return my_endless(&n, NULL, &options, NULL) != ARRJIT_ERROR_TIMEOUT;
}
