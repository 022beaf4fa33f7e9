/* Written by arrjit. Link its object file, and the arrjit-runtime library.
 * A result, the options and the error may each be NULL. */

#include <arrjit/arrjit.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef ARRJIT_HAS_arrjit_float32_0d
#define ARRJIT_HAS_arrjit_float32_0d
typedef struct arrjit_float32_0d {
  float *data;
  const int64_t *strides; /* In bytes. NULL means C order. */
  arrjit_device *device;  /* These three are as in arrjit_view. */
  int64_t offset;
  void *stream;
  arrjit_array *owner;    /* Of a result: release it. */
} arrjit_float32_0d;
#endif

#ifndef ARRJIT_HAS_arrjit_int32_1d
#define ARRJIT_HAS_arrjit_int32_1d
typedef struct arrjit_int32_1d {
  int32_t *data;
  int64_t shape[1];
  const int64_t *strides; /* In bytes. NULL means C order. */
  arrjit_device *device;  /* These three are as in arrjit_view. */
  int64_t offset;
  void *stream;
  arrjit_array *owner;    /* Of a result: release it. */
} arrjit_int32_1d;
#endif

#ifndef ARRJIT_HAS_arrjit_int64_1d
#define ARRJIT_HAS_arrjit_int64_1d
typedef struct arrjit_int64_1d {
  int64_t *data;
  int64_t shape[1];
  const int64_t *strides; /* In bytes. NULL means C order. */
  arrjit_device *device;  /* These three are as in arrjit_view. */
  int64_t offset;
  void *stream;
  arrjit_array *owner;    /* Of a result: release it. */
} arrjit_int64_1d;
#endif

arrjit_status sample(
    const arrjit_int32_1d * /* x */,
    const arrjit_int64_1d * /* at */,
    int64_t /* steps */,
    float /* gain */,
    arrjit_int32_1d * /* result 0 */,
    arrjit_float32_0d * /* result 1 */,
    int64_t * /* result 2 */,
    const arrjit_call_options *, arrjit_error **);

#ifdef __cplusplus
}
#endif
