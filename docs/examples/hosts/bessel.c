/* cc -std=c99 bessel.c $(pkg-config --cflags --libs arrjit) */

#include <arrjit/arrjit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static arrjit_error *error;

static void check(arrjit_status status) {
  if (status == ARRJIT_OK)
    return;
  fprintf(stderr, "%s\n", error->formatted);
  exit(1);
}

int main(void) {
  const char *text = "j0 = extern('double j0(double)')\n"
                     "j0(x) + 1";
  arrjit_link libm = {.path = "libm.so.6"};
  arrjit_module_options options = ARRJIT_INIT(arrjit_module_options);
  options.links = &libm;
  options.link_count = 1;
  arrjit_module *module;
  arrjit_function *function;
  check(arrjit_module_create(text, strlen(text), &options, &module, &error));
  check(arrjit_module_find(module, NULL, &function, &error));

  double x[] = {0, 1, 2};
  int64_t length = 3;
  arrjit_value argument = {
      .kind = ARRJIT_VALUE_ARRAY,
      .as.array = {.data = x,
                   .dtype = arrjit_dtype_of(ARRJIT_FLOAT64),
                   .rank = 1,
                   .shape = &length}};
  arrjit_results *results;
  check(arrjit_call(function, &argument, 1, NULL, &results, &error));

  const arrjit_view *y = &arrjit_results_value(results, 0)->as.array;
  const char *first = (const char *)y->data + y->offset;
  for (int64_t i = 0; i < y->shape[0]; ++i)
    printf("%.4f\n", *(const double *)(first + i * y->strides[0]));

  arrjit_results_free(results);
  arrjit_module_free(module);
  return 0;
}
