/* Calls the functions of objects.arr. The argument names the device on which
 * arrays are also placed. It is C99, and C++ too. */

#include "objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static arrjit_error *error;

static void expect(int holds, int line) {
  if (holds)
    return;
  printf("line %d: %s\n", line, error ? error->formatted : "wrong");
  exit(1);
}

#define EXPECT(holds) expect(holds, __LINE__)
#define RUN(call) EXPECT((call) == ARRJIT_OK)
#define REFUSED(call, kind, cause)                                             \
  EXPECT((call) == (kind) && strstr(error->formatted, cause));                 \
  arrjit_error_free(error)

static void layouts(void) {
  float rows[] = {1, 2, 6, 10, 20, 60};
  float centred[] = {-2, -1, 3, -20, -10, 30};
  arrjit_float32_2d x = {rows, {2, 3}}, y;
  RUN(centre(&x, &y, NULL, &error));
  EXPECT(y.shape[0] == 2 && y.shape[1] == 3 && y.strides[1] == 4);
  EXPECT(memcmp(y.data, centred, sizeof(centred)) == 0);
  arrjit_array_release(y.owner);

  int64_t transposed[] = {4, 12};
  arrjit_float32_2d columns = {rows, {3, 2}, transposed};
  RUN(centre(&columns, &y, NULL, &error));
  EXPECT(y.shape[0] == 3 && y.data[0] == -4.5f && y.data[5] == 27);
  arrjit_array_release(y.owner);
  RUN(centre(&x, NULL, NULL, NULL));
  REFUSED(centre(NULL, &y, NULL, &error), ARRJIT_ERROR_VALUE, "'x' is null");
}

static void stores(void) {
  double values[] = {1, 2, 3};
  int64_t backwards = -16;
  arrjit_float64_1d x = {values + 2, {2}, &backwards};
  RUN(scale(&x, 10, NULL, &error));
  EXPECT(values[0] == 10.5 && values[1] == 2 && values[2] == 30.5);

  arrjit_float64_1d front = {values, {2}}, back = {values + 1, {2}};
  REFUSED(add_to(&back, &front, NULL, &error), ARRJIT_ERROR_VALUE, "overlap");
  back.shape[0] = 1;
  REFUSED(add_to(&back, &x, NULL, &error), ARRJIT_ERROR_VALUE, "shapes");
  EXPECT(values[1] == 2);
}

static void each_kind_of_scalar(void) {
  struct {
    int16_t id;
    float weight;
  } point = {-300, 0.25f};
  uint8_t pixel[] = {1, 2, 3, 200};
  double z[] = {1, -2}, doubled[2], quarter;
  uint16_t two = 0x4000;
  arrjit_float64_0d total;
  bool negated[] = {true, true};
  int64_t tripled;
  RUN(scalars(-5, 60000, 0.5f, 1e6, true, -(INT64_C(1) << 40), z, two, pixel,
              &point, &total, negated, &tripled, doubled, &quarter, NULL,
              &error));
  EXPECT(*total.data == -5 + 60000 + 0.5 + 1e6 + 2 + 200 + 0.25 - 300);
  EXPECT(!negated[0] && negated[1] && tripled == -3 * (INT64_C(1) << 40));
  EXPECT(doubled[0] == 2 && doubled[1] == -4 && quarter == -274877906944.0);
  arrjit_array_release(total.owner);
}

static void answers_from_the_device(void) {
  int32_t values[] = {3, -1, 0, 7};
  int64_t indices[] = {-1, 9}, length;
  arrjit_int32_1d x = {values, {4}}, y;
  RUN(positive(&x, &y, &length, NULL, &error));
  EXPECT(length == 4 && y.shape[0] == 2 && y.data[0] == 3 && y.data[1] == 7);
  arrjit_array_release(y.owner);
  arrjit_int64_1d at = {indices, {2}};
  REFUSED(take(&x, &at, &y, NULL, &error), ARRJIT_ERROR_INDEX, "index 9");
}

static void on_several_threads(void) {
  int64_t n = 1000003;
  arrjit_uchar4_1d y;
  arrjit_set_num_threads(3);
  RUN(ramp(n, &y, NULL, &error));
  for (int64_t i = 0; i < n; ++i) {
    const uint8_t *pixel = y.data + 4 * i;
    EXPECT(pixel[0] == i % 256 && pixel[1] == i / 256 % 256 && pixel[3] == 255);
  }
  EXPECT(y.data[4 * 3 + 2] == 2 && y.data[4 * 5 + 2] == 2);
  arrjit_array_release(y.owner);

  arrjit_call_options options = ARRJIT_INIT(arrjit_call_options);
  options.memory_limit = 1000;
  REFUSED(ramp(n, &y, &options, &error), ARRJIT_ERROR_MEMORY, "limit");
  arrjit_profile *profile = NULL;
  options.profile = &profile;
  REFUSED(ramp(n, &y, &options, &error), ARRJIT_ERROR_VALUE, "profiled");
}

static void loops(void) {
  static float values[500000];
  values[0] = 8;
  for (int64_t length = 5; length <= 500000; length *= 100000) {
    arrjit_float32_1d u = {values, {length}};
    int64_t steps;
    memset(values + 1, 0, 4 * sizeof(float));
    RUN(relax(&u, 5, &steps, NULL, &error));
    EXPECT(steps == 3 && values[1] == 5 && values[2] == 2 && values[3] == 1);
  }
}

static void on_a_device(const char *target) {
  int32_t values[] = {3, -1, 0, 7};
  int64_t length = 4;
  arrjit_view host = {values, 0, arrjit_dtype_of(ARRJIT_INT32), 1, 0, &length};
  arrjit_device *device;
  arrjit_array *there, *back;
  RUN(arrjit_device_open(target, &device, &error));
  RUN(arrjit_array_copy(&host, device, NULL, &there, &error));
  const arrjit_view *view = arrjit_array_view(there);
  arrjit_int32_1d x = {(int32_t *)view->data, {4},          NULL,
                       view->device,          view->offset, view->stream};
  arrjit_int32_1d once, twice;
  RUN(positive(&x, &once, NULL, NULL, &error));
  RUN(positive(&once, &twice, NULL, NULL, &error));
  EXPECT(twice.device == view->device && twice.shape[0] == 2);
  RUN(arrjit_array_copy(arrjit_array_view(twice.owner), NULL, NULL, &back,
                        &error));
  EXPECT(((int32_t *)arrjit_array_view(back)->data)[1] == 7);
  arrjit_array_release(back);
  arrjit_array_release(twice.owner);
  arrjit_array_release(once.owner);
  arrjit_array_release(there);
}

int main(int count, char **words) {
  layouts();
  stores();
  each_kind_of_scalar();
  answers_from_the_device();
  on_several_threads();
  loops();
  on_a_device(count > 1 ? words[1] : "cpu");
  puts("ok");
  return 0;
}
