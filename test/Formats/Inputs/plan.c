/* Calls sample.arr through the plan on standard input. */

#include <arrjit/arrjit.h>

#include <stdio.h>

int main(void) {
  static char text[1 << 20];
  size_t size = fread(text, 1, sizeof(text), stdin);
  int32_t values[] = {4, -7, 0, 1};
  int64_t indices[] = {0, -1}, lengths[] = {4, 2};
  float gain = 0.5f;
  arrjit_value arguments[] = {
      {ARRJIT_VALUE_ARRAY,
       {.array = {values, 0, arrjit_dtype_of(ARRJIT_INT32), 1, 0, lengths}}},
      {ARRJIT_VALUE_ARRAY,
       {.array = {indices, 0, arrjit_dtype_of(ARRJIT_INT64), 1, 0,
                  lengths + 1}}},
      {ARRJIT_VALUE_INT, {.integer = 3}},
      {ARRJIT_VALUE_SCALAR,
       {.scalar = {arrjit_dtype_of(ARRJIT_FLOAT32), &gain}}}};
  arrjit_module *module;
  arrjit_results *results;
  arrjit_error *error;
  if (arrjit_module_load(text, size, NULL, &module, &error) ||
      arrjit_call(arrjit_module_function(module, 0), arguments, 4, NULL,
                  &results, &error)) {
    puts(error->message);
    return 1;
  }
  const arrjit_view *taken = &arrjit_results_value(results, 0)->as.array;
  for (int64_t i = 0; i < taken->shape[0]; ++i)
    printf("%d ", ((const int32_t *)taken->data)[i]);
  printf("%g %d\n", *(float *)arrjit_results_value(results, 1)->as.array.data,
         (int)arrjit_results_value(results, 2)->as.integer);
  return 0;
}
