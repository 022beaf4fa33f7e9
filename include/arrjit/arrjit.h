/* arrjit's C interface, which is its stable ABI. It needs only C99.
 *
 * - A function that can fail returns a status. If its last argument, `error`,
 *   is not NULL, that receives an object to pass to arrjit_error_free, or NULL
 *   on success. A failure leaves the other outputs unset.
 * - A struct that starts with `struct_size` may grow. Zero it and set that
 *   field, as ARRJIT_INIT does. Zero is every field's default, and NULL stands
 *   for a struct of defaults. The other structs never change.
 * - Any thread may call any function, on shared objects too.
 * - Text is UTF-8. What the library returns belongs to the object that it came
 *   from, and what it is given is not used after the call.
 * - The functions that free or release accept NULL. */

#ifndef ARRJIT_ARRJIT_H
#define ARRJIT_ARRJIT_H

#include <stddef.h>
#include <stdint.h>

#if defined(ARRJIT_STATIC)
#define ARRJIT_API
#elif !defined(_WIN32)
#define ARRJIT_API __attribute__((visibility("default")))
#elif defined(ARRJIT_BUILDING)
#define ARRJIT_API __declspec(dllexport)
#else
#define ARRJIT_API __declspec(dllimport)
#endif

/* arrjit_call_options options = ARRJIT_INIT(arrjit_call_options); */
#define ARRJIT_INIT(type) {sizeof(type)}

#define ARRJIT_MAX_RANK 32

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
ARRJIT_API const char *arrjit_version(void);

/* ---- Errors ------------------------------------------------------------- */

typedef enum arrjit_status {
  ARRJIT_OK = 0,
  /* Named for the exception that Python or NumPy would raise. */
  ARRJIT_ERROR_SYNTAX = 1,
  ARRJIT_ERROR_NAME = 2,
  ARRJIT_ERROR_TYPE = 3,
  ARRJIT_ERROR_VALUE = 4,
  ARRJIT_ERROR_INDEX = 5,
  ARRJIT_ERROR_AXIS = 6,
  ARRJIT_ERROR_ATTRIBUTE = 7,
  ARRJIT_ERROR_OVERFLOW = 8,
  ARRJIT_ERROR_ZERO_DIVISION = 9,
  ARRJIT_ERROR_RECURSION = 10,
  ARRJIT_ERROR_NOT_IMPLEMENTED = 11,
  ARRJIT_ERROR_MEMORY = 12,
  ARRJIT_ERROR_FILE = 13,
  ARRJIT_ERROR_ASSERTION = 14,

  ARRJIT_ERROR_LIMIT = 32,       /* A stated limit was passed. */
  ARRJIT_ERROR_LINK = 33,        /* An external function was not resolved. */
  ARRJIT_ERROR_UNAVAILABLE = 34, /* The target cannot be used here. */
  ARRJIT_ERROR_DEVICE = 35,      /* A driver call failed. */
  ARRJIT_ERROR_INTERNAL = 36,    /* A bug in arrjit. */
  ARRJIT_ERROR_CANCELLED = 37,   /* `should_stop` said so. */
  ARRJIT_ERROR_TIMEOUT = 38      /* `timeout_seconds` passed. */
} arrjit_status;

/* Made only by the library, which may add fields. No string is NULL. */
typedef struct arrjit_error {
  arrjit_status status;
  /* Characters, counted from 1. Both are 0 if the error has no place. */
  uint32_t line;
  uint32_t column;
  const char *message;
  const char *file;
  const char *source_line;
  /* "file:line:column: message", then the source line and a caret. */
  const char *formatted;
  /* A line for each call that led to the place, innermost first. */
  const char *calls;
} arrjit_error;

ARRJIT_API void arrjit_error_free(arrjit_error *error);
/* Its field `formatted`. */
ARRJIT_API const char *arrjit_error_text(const arrjit_error *error);

/* Text or binary output. A zero byte follows the last of `size`. */
typedef struct arrjit_bytes {
  const char *data;
  size_t size;
} arrjit_bytes;

ARRJIT_API void arrjit_bytes_free(arrjit_bytes *bytes);

/* ---- Element types ------------------------------------------------------ */

/* Equal types have one address, which is valid until the process ends. */
typedef struct arrjit_dtype arrjit_dtype;

typedef enum arrjit_scalar_type {
  ARRJIT_BOOL = 0,
  ARRJIT_INT8 = 1,
  ARRJIT_INT16 = 2,
  ARRJIT_INT32 = 3,
  ARRJIT_INT64 = 4,
  ARRJIT_UINT8 = 5,
  ARRJIT_UINT16 = 6,
  ARRJIT_UINT32 = 7,
  ARRJIT_UINT64 = 8,
  ARRJIT_FLOAT16 = 9,
  ARRJIT_BFLOAT16 = 10,
  ARRJIT_FLOAT32 = 11,
  ARRJIT_FLOAT64 = 12,
  ARRJIT_COMPLEX64 = 13,
  ARRJIT_COMPLEX128 = 14
} arrjit_scalar_type;

/* In the host's byte order. NULL if `type` is none of the above. */
ARRJIT_API const arrjit_dtype *arrjit_dtype_of(arrjit_scalar_type type);

/* Takes a name ("float32", "unsigned char", "uchar4"), a type string ("<f4",
 * ">bfloat16"), a record as a .npy header lists it ("[('a', '<f4'), ('',
 * '|V4'),
 * (('title', 'b'), '<i2', (3,))]"), or NumPy's dictionary of 'names',
 * 'formats', 'offsets', 'titles' and 'itemsize' for fields at any offsets. */
ARRJIT_API arrjit_status arrjit_dtype_parse(const char *text,
                                            const arrjit_dtype **dtype,
                                            arrjit_error **error);

/* What arrjit_dtype_parse reads back: a type string, or for a record a Python
 * literal, which is the list if the fields are in order and do not overlap. */
ARRJIT_API const char *arrjit_dtype_text(const arrjit_dtype *dtype);
/* For people: "float32", "uchar4". */
ARRJIT_API const char *arrjit_dtype_name(const arrjit_dtype *dtype);
ARRJIT_API int64_t arrjit_dtype_size(const arrjit_dtype *dtype);
/* 1 for a scalar, 2 to 16 for a vector and 0 for any other record. Unless it is
 * 0, `lane` (which may be NULL) receives the type of a lane. */
ARRJIT_API int arrjit_dtype_lanes(const arrjit_dtype *dtype,
                                  arrjit_scalar_type *lane);
/* Whether it is a scalar in the opposite byte order to the host's. */
ARRJIT_API int arrjit_dtype_is_swapped(const arrjit_dtype *dtype);

typedef struct arrjit_field {
  const char *name;
  const char *title; /* Empty if it has none. */
  const arrjit_dtype *dtype;
  int64_t offset;
  int32_t rank; /* Of a sub-array, in C order. */
  const int64_t *shape;
} arrjit_field;

/* NULL past the last field, and so at once for a scalar. */
ARRJIT_API const arrjit_field *arrjit_dtype_field(const arrjit_dtype *dtype,
                                                  size_t index);

/* ---- Devices ------------------------------------------------------------ */

/* Where arrays live and kernels run. NULL stands for the CPU. */
typedef struct arrjit_device arrjit_device;

typedef enum arrjit_driver {
  ARRJIT_DRIVER_CPU = 0,
  ARRJIT_DRIVER_CUDA = 1,
  ARRJIT_DRIVER_OPENCL = 2
} arrjit_driver;

/* Made only by the library, which may add fields. No string is NULL. */
typedef struct arrjit_device_info {
  arrjit_driver driver;
  int32_t ordinal;    /* Among the driver's devices. */
  const char *target; /* "cpu", "cuda:0", "opencl:1" */
  const char *name;
  int32_t available;
  const char *reason;      /* Why it is not available. */
  const char *advice;      /* What to do about that. */
  const char *code_format; /* "object", "ptx", "spirv" or "opencl-c" */
  const char *arch;        /* Such as "sm_90"; may be empty. */
  int64_t memory_bytes;    /* 0 if unknown. */
  int32_t processors;
  int32_t has_float64;
  int32_t has_exact_divide; /* float32 / and sqrt are correctly rounded. */
  int32_t has_denormals;    /* Of float32. */
} arrjit_device_info;

/* Lists the CPU, then CUDA's devices, then OpenCL's, and gives NULL past the
 * last. A driver that is absent or has no device has one unavailable entry. A
 * driver is loaded only when `index` reaches it. */
ARRJIT_API const arrjit_device_info *arrjit_device_list(size_t index);

/* `target` is "cpu", "cuda" or "opencl", with an optional ":N". Without a
 * number it is the first available device. These stay open until the process
 * ends, and releasing one is optional. */
ARRJIT_API arrjit_status arrjit_device_open(const char *target,
                                            arrjit_device **device,
                                            arrjit_error **error);

/* A device that works in the host's CUcontext or cl_context. `native` is
 * a cl_device_id, or NULL for the context's first; CUDA ignores it. One context
 * gives one device. A CUcontext must outlive its device. Release the result. */
ARRJIT_API arrjit_status arrjit_device_adopt(arrjit_driver driver,
                                             void *context, void *native,
                                             arrjit_device **device,
                                             arrjit_error **error);

/* The device that a CUdeviceptr belongs to. Release the result. */
ARRJIT_API arrjit_status arrjit_device_of_cuda_pointer(const void *pointer,
                                                       arrjit_device **device,
                                                       arrjit_error **error);

ARRJIT_API void arrjit_device_retain(arrjit_device *device);
ARRJIT_API void arrjit_device_release(arrjit_device *device);

ARRJIT_API const arrjit_device_info *
arrjit_device_describe(const arrjit_device *device);
/* Its CUcontext or cl_context. */
ARRJIT_API void *arrjit_device_context(const arrjit_device *device);

/* A stream is a CUstream or an in-order cl_command_queue. NULL is the device's
 * own: CUDA's legacy default stream, or a queue that the device made. */

/* Waits for the work on `stream`. */
ARRJIT_API arrjit_status arrjit_device_synchronize(arrjit_device *device,
                                                   void *stream,
                                                   arrjit_error **error);

/* Makes later work on `consumer` wait for the work now on `producer`. The host
 * does not wait. */
ARRJIT_API arrjit_status arrjit_device_order_streams(arrjit_device *device,
                                                     void *producer,
                                                     void *consumer,
                                                     arrjit_error **error);

/* You may destroy a CUstream as soon as a call on it returns, so the arrays
 * that the call made name a stream of the library's, which waits for it. To
 * keep them on your own, which is quicker, share it: arrays that are made while
 * it is shared name it and hold the share. `release(owner)`, unless it is NULL,
 * is called once the library no longer needs this owner to keep the stream
 * alive. OpenCL's queues count references, and need none of this. */
typedef struct arrjit_stream_share arrjit_stream_share;

ARRJIT_API arrjit_status arrjit_stream_share_create(void *stream,
                                                    void (*release)(void *),
                                                    void *owner,
                                                    arrjit_stream_share **share,
                                                    arrjit_error **error);
ARRJIT_API void arrjit_stream_share_release(arrjit_stream_share *share);

/* Each device keeps freed buffers for reuse, up to a limit in bytes. */
ARRJIT_API int64_t arrjit_pool_bytes(arrjit_device *device);
ARRJIT_API int64_t arrjit_pool_limit(arrjit_device *device);
ARRJIT_API void arrjit_pool_set_limit(arrjit_device *device, int64_t bytes);
ARRJIT_API void arrjit_pool_empty(arrjit_device *device);

/* The threads that one compilation or CPU call may use, its caller included.
 * Setting 0 or less restores the default: ARRJIT_NUM_THREADS, or what affinity
 * and quotas allow. */
ARRJIT_API int arrjit_get_num_threads(void);
ARRJIT_API void arrjit_set_num_threads(int count);

/* ---- Arrays ------------------------------------------------------------- */

enum { ARRJIT_VIEW_READ_ONLY = 1 };

/* Describes elements without owning them. */
typedef struct arrjit_view {
  /* A host pointer, a CUdeviceptr or a cl_mem. */
  void *data;
  /* Bytes from `data` to the element whose indices are all 0. */
  int64_t offset;
  const arrjit_dtype *dtype;
  int32_t rank;
  uint32_t flags;
  const int64_t *shape;
  /* In bytes, of any sign. NULL means C order. */
  const int64_t *strides;
  /* NULL for host memory. */
  arrjit_device *device;
  /* The stream that orders work on these elements, or NULL if there is none to
   * wait for. A call on another stream runs after the work that is on this one,
   * and before any that is added later. CUDA's legacy default stream is
   * (void *)1 here. */
  void *stream;
} arrjit_view;

/* Owns elements, and counts references. */
typedef struct arrjit_array arrjit_array;

/* Its strides are never NULL. */
ARRJIT_API const arrjit_view *arrjit_array_view(const arrjit_array *array);
ARRJIT_API void arrjit_array_retain(arrjit_array *array);
ARRJIT_API void arrjit_array_release(arrjit_array *array);

/* Says that streams other than the array's may use its elements. Its memory is
 * then not reused until the work that they had when it died is done. */
ARRJIT_API void arrjit_array_expose(arrjit_array *array);

/* Copies to a new array on `device`, or on the host if that is NULL. Elements
 * without gaps keep their order in memory, and others are put in C order. Host
 * memory is no longer in use when this returns. */
ARRJIT_API arrjit_status arrjit_array_copy(const arrjit_view *source,
                                           arrjit_device *device, void *stream,
                                           arrjit_array **array,
                                           arrjit_error **error);

/* Makes an array of elements that belong to the host. They, and a CUstream that
 * the view names, must outlive it. If this succeeds, `release(owner)` is called
 * when the array dies, unless it is NULL. */
ARRJIT_API arrjit_status arrjit_array_wrap(const arrjit_view *view,
                                           void (*release)(void *), void *owner,
                                           arrjit_array **array,
                                           arrjit_error **error);

/* Makes an array of elements that belong to `base`, and keeps that alive. */
ARRJIT_API arrjit_status arrjit_array_share(arrjit_array *base,
                                            const arrjit_view *view,
                                            arrjit_array **array,
                                            arrjit_error **error);

/* These two take a DLTensor, which each of DLPack's managed tensors holds. */

/* Like arrjit_array_wrap. `flags` and `stream` are those of a view. */
ARRJIT_API arrjit_status arrjit_array_from_dlpack(
    const void *tensor, uint32_t flags, void *stream, void (*release)(void *),
    void *owner, arrjit_array **array, arrjit_error **error);

/* Fills in the DLTensor at `tensor`, which is valid while the array lives,
 * exposes the array, and orders `stream` after its own unless that is NULL. */
ARRJIT_API arrjit_status arrjit_array_to_dlpack(arrjit_array *array,
                                                void *stream, void *tensor,
                                                arrjit_error **error);

/* ---- Arguments and results ---------------------------------------------- */

typedef enum arrjit_value_kind {
  /* The parameter takes its default, or the result is allocated. */
  ARRJIT_VALUE_ABSENT = 0,
  ARRJIT_VALUE_ARRAY = 1,
  /* A NumPy scalar or one record, in host memory, passed by value. */
  ARRJIT_VALUE_SCALAR = 2,
  /* Python's scalars, which are weak: they adapt to the other operand's type.
   */
  ARRJIT_VALUE_BOOL = 3,
  ARRJIT_VALUE_INT = 4,
  ARRJIT_VALUE_FLOAT = 5,
  ARRJIT_VALUE_COMPLEX = 6,
  /* A compile-time value, as program text: "None", "'edge'", "(0, 1)",
   * "float32", or an integer of any size. */
  ARRJIT_VALUE_STATIC = 7,
  /* One of the host's objects. See arrjit_host. */
  ARRJIT_VALUE_OBJECT = 8
} arrjit_value_kind;

typedef struct arrjit_scalar {
  const arrjit_dtype *dtype;
  const void *data;
} arrjit_scalar;

typedef struct arrjit_value {
  arrjit_value_kind kind;
  union {
    arrjit_view array;
    arrjit_scalar scalar;
    int64_t integer; /* BOOL and INT */
    double real;
    double parts[2]; /* COMPLEX: real, imaginary */
    const char *literal;
    void *object;
  } as;
} arrjit_value;

/* What one call returned. */
typedef struct arrjit_results arrjit_results;

ARRJIT_API size_t arrjit_results_count(const arrjit_results *results);
/* Whether the function returned a tuple, of however many results. */
ARRJIT_API int arrjit_results_is_tuple(const arrjit_results *results);
/* An ARRAY (of rank 0 for a NumPy scalar), BOOL, INT, FLOAT or COMPLEX. */
ARRJIT_API const arrjit_value *
arrjit_results_value(const arrjit_results *results, size_t index);
/* The owner of a new array's elements: retain it to keep them. NULL for a
 * Python scalar, and for a result that lies in an argument or an out. */
ARRJIT_API arrjit_array *arrjit_results_array(const arrjit_results *results,
                                              size_t index);

/* Which object Python would have returned. Made only by the library, which may
 * add fields. */
typedef struct arrjit_result_info {
  /* The argument whose elements it shares, or -1. Outs follow the parameters.
   */
  int32_t argument;
  /* Or else the other result that is the whole of its memory, or -1. */
  int32_t base;
  /* Zero if it is that argument or result itself. */
  int32_t is_view;
  /* It came through a function such as `asarray`, which gives back a NumPy
   * array as it is, but no other library's. */
  int32_t is_converted;
  /* A NumPy scalar, as opposed to an array of rank 0. */
  int32_t is_scalar;
} arrjit_result_info;

ARRJIT_API const arrjit_result_info *
arrjit_results_info(const arrjit_results *results, size_t index);
/* What the function returned, as a new object of the call's host, for you to
 * release. NULL if the results above say it all. */
ARRJIT_API void *arrjit_results_object(const arrjit_results *results);
ARRJIT_API void arrjit_results_free(arrjit_results *results);

/* ---- Views and values without their layout ------------------------------ */

/* These serve languages that would otherwise have to repeat the declarations of
 * arrjit_view and of arrjit_value's union. */

/* Makes a view of host memory. The parameters are its fields, and the shape and
 * the strides are copied. */
ARRJIT_API arrjit_status arrjit_view_create(void *data,
                                            const arrjit_dtype *dtype,
                                            int32_t rank, const int64_t *shape,
                                            const int64_t *strides,
                                            uint32_t flags, arrjit_view **view,
                                            arrjit_error **error);
/* Says that its `data` is a device's, and sets these three fields. */
ARRJIT_API void arrjit_view_set_device(arrjit_view *view, arrjit_device *device,
                                       int64_t offset, void *stream);
/* Only for one that arrjit_view_create made. */
ARRJIT_API void arrjit_view_free(arrjit_view *view);

/* These read any view, and give 0 for NULL or for an axis that it lacks. */

/* The element whose indices are all 0. NULL if it is on a device. */
ARRJIT_API void *arrjit_view_host_data(const arrjit_view *view);
ARRJIT_API const arrjit_dtype *arrjit_view_dtype(const arrjit_view *view);
ARRJIT_API int32_t arrjit_view_rank(const arrjit_view *view);
ARRJIT_API int64_t arrjit_view_extent(const arrjit_view *view, int32_t axis);
/* In bytes, also where `strides` is NULL. */
ARRJIT_API int64_t arrjit_view_stride(const arrjit_view *view, int32_t axis);

/* A list of values: the arguments of a call, or its outs. It copies all that is
 * added, but for an array's elements. No thread may use one while another adds
 * to it. */
typedef struct arrjit_values arrjit_values;

ARRJIT_API arrjit_status arrjit_values_create(arrjit_values **values,
                                              arrjit_error **error);
ARRJIT_API void arrjit_values_free(arrjit_values *values);
/* What arrjit_call takes. It is valid until the list changes. */
ARRJIT_API const arrjit_value *arrjit_values_data(const arrjit_values *values);
ARRJIT_API size_t arrjit_values_count(const arrjit_values *values);

/* Each appends a value of the kind that it is named for. */
ARRJIT_API arrjit_status arrjit_values_add_absent(arrjit_values *values,
                                                  arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_array(arrjit_values *values,
                                                 const arrjit_view *view,
                                                 arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_scalar(arrjit_values *values,
                                                  const arrjit_dtype *dtype,
                                                  const void *data,
                                                  arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_bool(arrjit_values *values,
                                                int truth,
                                                arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_int(arrjit_values *values,
                                               int64_t integer,
                                               arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_float(arrjit_values *values,
                                                 double real,
                                                 arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_complex(arrjit_values *values,
                                                   double real,
                                                   double imaginary,
                                                   arrjit_error **error);
ARRJIT_API arrjit_status arrjit_values_add_static(arrjit_values *values,
                                                  const char *literal,
                                                  arrjit_error **error);

/* These read a value, such as a result. Each gives 0 for NULL, and for a kind
 * that it does not name. */
ARRJIT_API arrjit_value_kind arrjit_value_kind_of(const arrjit_value *value);
/* ARRAY */
ARRJIT_API const arrjit_view *arrjit_value_view(const arrjit_value *value);
/* BOOL or INT */
ARRJIT_API int64_t arrjit_value_integer(const arrjit_value *value);
/* FLOAT or COMPLEX */
ARRJIT_API double arrjit_value_real(const arrjit_value *value);
/* COMPLEX */
ARRJIT_API double arrjit_value_imaginary(const arrjit_value *value);

/* ---- The host's objects ------------------------------------------------- */

/* A call that has a host may reach the host's own functions, names, containers
 * and instances. The compiler asks for each when the program reaches it. Later
 * calls ask the same questions, and reuse the code if the answers are alike.
 * The callbacks run on the calling thread. docs/bindings.md has an example. */

/* About an object, and for some a key. */
typedef enum arrjit_question {
  /* The object itself: an argument, or the root. */
  ARRJIT_ASK_SELF = 0,
  /* What holds a function's outer name, or with no key the other names of a
   * function or a module. */
  ARRJIT_ASK_SCOPE = 1,
  /* A name in such a scope, or in a class's own body. */
  ARRJIT_ASK_NAME = 2,
  /* An attribute as it is stored, in the object or its class. */
  ARRJIT_ASK_ATTRIBUTE = 3,
  /* An attribute that the host's code may compute. */
  ARRJIT_ASK_COMPUTED = 4,
  /* Whether that gives one object each time: a bool. With no object, whether
   * a built-in class has the attribute: "list.sort". */
  ARRJIT_ASK_IS_KEPT = 5,
  ARRJIT_ASK_ITEM = 6,
  ARRJIT_ASK_LENGTH = 7,
  /* A tuple of a dictionary's keys, or of an instance's attributes. */
  ARRJIT_ASK_KEYS = 8,
  ARRJIT_ASK_CLASS = 9,
  /* Whether the key, a class or a built-in class's name, derives from it. */
  ARRJIT_ASK_IS_BASE = 10,
  /* The default of a function's parameter. */
  ARRJIT_ASK_DEFAULT = 11,
  /* Its elements as an array. */
  ARRJIT_ASK_VALUES = 12,
  /* What it returns for the key, a tuple of arguments and one of keywords. */
  ARRJIT_ASK_RESULT = 13,
  /* The module of that name. The object, which imports it, may be NULL. */
  ARRJIT_ASK_MODULE = 14
} arrjit_question;

/* It starts as zeros, which say that there is no such thing. All that it points
 * to must last until the call returns. */
typedef struct arrjit_answer {
  void *object;
  /* Equal for objects that have one description, for as long as the module
   * lives. NULL for an array or a number that needs none. */
  const void *identity;
  /* Set for an array or a number, which becomes a hidden argument. */
  arrjit_value value;
  /* What results and `before_store` call that: the number after the outs. */
  int32_t tag;
  /* Whether an attribute is the class's, so that a function is a method. */
  int32_t is_inherited;
} arrjit_answer;

typedef enum arrjit_object_kind {
  /* It cannot be compiled: `status` and `text` are the error. */
  ARRJIT_OBJECT_REFUSED = 0,
  /* Its `value` says it all. */
  ARRJIT_OBJECT_VALUE = 1,
  /* `text` is its expression: "None", "'edge'", "np.linalg.norm". */
  ARRJIT_OBJECT_CONSTANT = 2,
  /* `text` has the lines of its `def` or `lambda`, as they were written. */
  ARRJIT_OBJECT_FUNCTION = 3,
  /* `text` is a program, whose function `name` is given the object and returns
   * what stands for it. */
  ARRJIT_OBJECT_MODEL = 4,
  ARRJIT_OBJECT_TUPLE = 5,
  ARRJIT_OBJECT_LIST = 6,
  ARRJIT_OBJECT_DICTIONARY = 7,
  ARRJIT_OBJECT_INSTANCE = 8,
  /* `text`, if any, says why a program cannot make an instance. */
  ARRJIT_OBJECT_CLASS = 9,
  ARRJIT_OBJECT_MODULE = 10
} arrjit_object_kind;

/* It starts as zeros. Its strings must last until the next callback. */
typedef struct arrjit_description {
  arrjit_object_kind kind;
  arrjit_status status;
  /* Of the object, or of an instance's class. */
  const char *name;
  const char *text;
  /* Where `text` starts, and the bytes of it that are a function. */
  const char *file;
  size_t line, begin, end;
  /* The class whose private names a function uses. */
  const char *owner;
  /* Separated by spaces: a function's outer names that have scopes of their
   * own, or the fields of a named tuple or of its class. */
  const char *names;
  /* Whether ARRJIT_ASK_COMPUTED may find what is not stored. */
  int32_t computes;
  /* Whether this holds only for this very object, whatever its identity. */
  int32_t is_unique;
} arrjit_description;

/* Each has the operands that follow it, and gives an object. */
typedef enum arrjit_action {
  ARRJIT_MAKE_TUPLE = 0,       /* items */
  ARRJIT_MAKE_LIST = 1,        /* items */
  ARRJIT_MAKE_DICTIONARY = 2,  /* none: an empty one */
  ARRJIT_MAKE_INSTANCE = 3,    /* class: one with no attributes */
  ARRJIT_MAKE_NAMED_TUPLE = 4, /* class, items */
  ARRJIT_MAKE_SLICE = 5,       /* start, stop, step */
  ARRJIT_MAKE_RANGE = 6,       /* start, stop, step */
  ARRJIT_MAKE_DTYPE = 7,       /* its text, or "bool", "int"... */
  ARRJIT_MAKE_ITEMS = 8,       /* array, whether they are Python's numbers */
  ARRJIT_MAKE_FIELD = 9,       /* "{:.3f}" or "%5d", value: a string */
  ARRJIT_MAKE_TEXT = 10,       /* strings to join */
  ARRJIT_SET_ATTRIBUTE = 11,   /* object, name, and a value unless it goes */
  ARRJIT_SET_ITEM = 12,        /* dictionary, key, likewise */
  ARRJIT_SET_NAME = 13,        /* scope, name, likewise */
  ARRJIT_SET_ITEMS = 14,       /* list, all its items */
  ARRJIT_SET_ELEMENTS = 15,    /* array, what to copy into it */
  ARRJIT_APPEND = 16,          /* list, item */
  ARRJIT_CALL = 17,            /* function, tuple, dictionary */
  /* These give a list whose length only the run could tell. */
  ARRJIT_MAKE_ROWS = 18,  /* a model row, and a list for each column */
  ARRJIT_MAKE_PARTS = 19, /* a list or an array, and lists of starts and ends */
  ARRJIT_MAKE_PICKS = 20  /* which list each item is from, and those lists */
} arrjit_action;

/* A callback that fails gives NULL or nonzero, and the call is then cancelled.
 * What it gives is the library's to release, but for `find` and `intern`. */
typedef struct arrjit_host {
  size_t struct_size;
  void *context;
  /* What a declared function calls, or the scope of a script's names. */
  void *root;
  int (*find)(void *context, arrjit_question question, void *object, void *key,
              arrjit_answer *answer);
  /* Only while compiling. */
  int (*describe)(void *context, void *object, arrjit_description *description);
  /* The object for a Python literal. It must live as long as the module. */
  void *(*intern)(void *context, const char *literal);
  /* The object for a result. `base` is that of the result which it lies in. */
  void *(*wrap)(void *context, const arrjit_results *results, size_t index,
                void *base);
  /* The object for a value in the middle of a run. It is a view of a writable
   * array, and otherwise a copy. */
  void *(*box)(void *context, const arrjit_value *value);
  void *(*apply)(void *context, arrjit_action action, void *const *operands,
                 size_t count);
  void (*retain)(void *context, void *object);
  void (*release)(void *context, void *object);
} arrjit_host;

/* ---- Modules ------------------------------------------------------------ */

/* A parsed program, and the variants compiled from it so far. */
typedef struct arrjit_module arrjit_module;
/* An entry of a module, valid while the module lives. */
typedef struct arrjit_function arrjit_function;

/* What `extern` may name: the functions that the shared library or other code
 * at `path` itself defines, or only `name` among them if that is given; or
 * else one function or context, `name`, at an `address`. */
typedef struct arrjit_link {
  const char *path;
  const char *name;
  void *address;
} arrjit_link;

typedef struct arrjit_module_options {
  size_t struct_size;
  /* What errors call the text. */
  const char *file_name;
  const arrjit_link *links;
  size_t link_count;
  /* Asked, during arrjit_module_create, about each built-in name that a script
   * uses as a value (`e`, `gamma`). Nonzero makes it a parameter instead. */
  int (*is_variable)(void *context, const char *name);
  void *context;
  /* Overrides the choice of schedules, for tests and tuning: "row,split". */
  const char *schedule;
  /* Refuses anything but one expression, and implies `protect_arguments`. */
  int32_t expression_only;
  /* Allows FMA contraction, reassociation and approximate functions. */
  int32_t fastmath;
  /* Puts float32 where NumPy makes float64 from integers and literals. */
  int32_t default_float32;
  /* Makes it an error for a GPU to leave an external function to the host. */
  int32_t no_host_calls;
  /* Refuses a program that stores into an argument. Outs are still written. */
  int32_t protect_arguments;
  /* Lets a call's results be views of its arguments and of one another, as in
   * NumPy. Otherwise each is dense, writable and has memory of its own, as it
   * always has in emitted code. */
  int32_t return_views;
  /* Has `eig` and `eigvals` give real numbers where a real matrix's eigenvalues
   * are real, as NumPy did before 2.5. */
  int32_t real_eigenvalues;
  int32_t reserved;
  /* Converts each result to the type of its out, where NumPy's `same_kind` rule
   * would refuse or wrap. Floats are truncated, and all numbers saturate. */
  int32_t convert_outs;
  /* Refuses a program in which an element of a result could depend on its
   * position, on an array's shape, or on elements at other positions. */
  int32_t elementwise_only;
} arrjit_module_options;

/* Parses `size` bytes of UTF-8 or UTF-16. Text that ends in an expression or
 * defines no function is a script: it has one entry, "expression", whose
 * parameters are its free names in order of appearance. */
ARRJIT_API arrjit_status arrjit_module_create(
    const char *text, size_t size, const arrjit_module_options *options,
    arrjit_module **module, arrjit_error **error);

/* Reads an emitted "plan", which holds machine code and must be
 * trusted. The module's one entry serves the calls that the plan was compiled
 * for, and refuses others. Of the options, only the links matter. */
ARRJIT_API arrjit_status arrjit_module_load(
    const char *plan, size_t size, const arrjit_module_options *options,
    arrjit_module **module, arrjit_error **error);

/* Reads a program in the array dialect, such as an emitted "array". It is
 * verified, but may address any memory, and so must be trusted as C is. The
 * module's one entry serves the calls that have its signature and pass its
 * guards. The options add to those in the IR; `expression_only`,
 * `protect_arguments`, `convert_outs` and `elementwise_only` are errors. */
ARRJIT_API arrjit_status arrjit_module_from_ir(
    const char *text, size_t size, const arrjit_module_options *options,
    arrjit_module **module, arrjit_error **error);

/* Makes a module of one function, which passes its arguments on to the root of
 * each call's host. `header` is such as "f(x, order: static, *rest, k=None)".
 * `*rest` takes a tuple of the host's, and `**more` a dictionary. */
ARRJIT_API arrjit_status
arrjit_module_declare(const char *header, const arrjit_module_options *options,
                      arrjit_module **module, arrjit_error **error);

/* No call of its functions may be running. Results outlive it. */
ARRJIT_API void arrjit_module_free(arrjit_module *module);

ARRJIT_API int arrjit_module_is_script(const arrjit_module *module);
/* The entries in order of definition, and NULL past the last. */
ARRJIT_API arrjit_function *arrjit_module_function(arrjit_module *module,
                                                   size_t index);
/* A NULL or empty name means the last entry. */
ARRJIT_API arrjit_status arrjit_module_find(arrjit_module *module,
                                            const char *name,
                                            arrjit_function **function,
                                            arrjit_error **error);
/* Fails unless something that the module links defines this C function. */
ARRJIT_API arrjit_status arrjit_module_check_link(arrjit_module *module,
                                                  const char *name,
                                                  arrjit_error **error);

/* Made only by the library, which may add fields. */
typedef struct arrjit_parameter {
  const char *name;
  int32_t has_default;
  /* Declared static: a Python scalar given for it is compiled in. */
  int32_t is_static;
  int32_t is_keyword_only;
  /* 1 for `*rest` and 2 for `**more`. Either takes one of the host's objects.
   */
  int32_t stars;
} arrjit_parameter;

ARRJIT_API const char *arrjit_function_name(const arrjit_function *function);
/* NULL past the last. */
ARRJIT_API const arrjit_parameter *
arrjit_function_parameter(const arrjit_function *function, size_t index);
/* How many variants of it have been compiled, and not found on disk. */
ARRJIT_API int64_t
arrjit_function_compilations(const arrjit_function *function);

/* ---- Calls -------------------------------------------------------------- */

typedef struct arrjit_source_line {
  const char *file;
  /* Without its indentation. Empty if the module has no text. */
  const char *text;
  int64_t number;
} arrjit_source_line;

/* A kernel, a library routine, or other work of a call. */
typedef struct arrjit_profile_step {
  /* As an explanation has it: "kernel 1: ...", "library: sort of float64". */
  const char *name;
  /* These three are totals, as a loop may run a step many times. */
  int64_t runs;
  double seconds;
  /* What it reads and writes, or 0 if that is not counted. */
  int64_t bytes;
  const arrjit_source_line *lines;
  size_t line_count;
} arrjit_profile_step;

/* Where one call's time went. Made only by the library, which may add fields.
 */
typedef struct arrjit_profile {
  /* A table of the steps, with their times, GB/s and source lines. */
  const char *text;
  /* The sum of the steps' times, which leaves out compiling. */
  double seconds;
  const arrjit_profile_step *steps;
  size_t step_count;
  /* Nonzero if the code had not run before. Its times then include warming up,
   * and whatever a driver leaves until a kernel's first launch. */
  int32_t is_first_run;
} arrjit_profile;

ARRJIT_API void arrjit_profile_free(arrjit_profile *profile);

typedef struct arrjit_call_options {
  size_t struct_size;
  /* NULL runs the call where its arrays live. Given a GPU and host arrays, the
   * call copies in, runs, copies back and returns host arrays. */
  arrjit_device *device;
  /* NULL is the stream of the first array that has one, or the device's own. */
  void *stream;
  /* An ARRAY or ABSENT for each result, or none. */
  const arrjit_value *outs;
  size_t out_count;
  /* On a GPU: the threads in a group, and the most groups in a launch. 0 leaves
   * the choice to the compiler. Neither changes a result. */
  int32_t block;
  int32_t grid;
  /* The most bytes that the call may hold in new buffers at once. */
  int64_t memory_limit;
  /* Ends a call that is still compiling, running on the CPU, or in a loop on a
   * GPU, after this long. */
  double timeout_seconds;
  /* Asked about every 20 ms during those. Nonzero ends the call. */
  int (*should_stop)(void *context);
  /* Called before the call compiles, waits for a device or starts long work:
   * once, and again after the host's callbacks. An interpreter releases its
   * lock here. */
  void (*before_blocking)(void *context);
  /* For the callbacks, which run on the calling thread. */
  void *context;
  /* Told, before anything runs, of each array that the call may store into.
   * Outs follow the parameters. */
  void (*before_store)(void *context, size_t argument);
  const arrjit_host *host;
  /* If not NULL, arrjit_call times each step, waiting for the device after it,
   * and puts a profile here. The call is otherwise as usual. */
  arrjit_profile **profile;
} arrjit_call_options;

/* Calls with an argument for each parameter, in order; any left off the end are
 * ABSENT. Compiles a variant if none serves. A call on device arrays returns
 * once its work is on the stream. `results` may be NULL to discard them. */
ARRJIT_API arrjit_status arrjit_call(arrjit_function *function,
                                     const arrjit_value *arguments,
                                     size_t count,
                                     const arrjit_call_options *options,
                                     arrjit_results **results,
                                     arrjit_error **error);

/* Gives the types and shapes that the call would return, without touching any
 * element. An extent that depends on the data is -1. */
ARRJIT_API arrjit_status arrjit_infer(arrjit_function *function,
                                      const arrjit_value *arguments,
                                      size_t count,
                                      const arrjit_call_options *options,
                                      arrjit_results **results,
                                      arrjit_error **error);

/* Made only by the library, which may add fields. */
typedef struct arrjit_explanation {
  /* The kernels with their source lines, schedules and traffic, why each
   * temporary exists, and the compiler's remarks. */
  const char *text;
  int32_t kernels;
  int32_t temporaries;
  /* By all the kernels, or -1 if that depends on the data. */
  int64_t bytes_moved;
  /* Why the function was last compiled. Empty if it never was. */
  const char *reason;
} arrjit_explanation;

/* Says what the call would do, without running it. */
ARRJIT_API arrjit_status arrjit_explain(arrjit_function *function,
                                        const arrjit_value *arguments,
                                        size_t count,
                                        const arrjit_call_options *options,
                                        arrjit_explanation **explanation,
                                        arrjit_error **error);
ARRJIT_API void arrjit_explanation_free(arrjit_explanation *explanation);

/* ---- Emitting code ------------------------------------------------------ */

typedef struct arrjit_emit_options {
  size_t struct_size;
  /* Either a sample call, */
  const arrjit_value *arguments;
  size_t argument_count;
  const arrjit_value *outs;
  size_t out_count;
  /* or, if `arguments` is NULL, types such as "x: float32[:, ::1]" for the
   * parameters that the program does not annotate. */
  const char *const *annotations;
  size_t annotation_count;
  /* Either a device to compile for, */
  arrjit_device *device;
  /* or, needing none, "cpu", "cuda" or "opencl". NULL is the target of a
   * module's IR, or what `kind` implies, and otherwise "cpu". */
  const char *target;
  /* An LLVM CPU name, or "sm_80". NULL is this CPU, or the oldest GPU. For
   * OpenCL, NULL asks for SPIR-V, and "opencl-c" for OpenCL C. */
  const char *arch;
  /* An LLVM triple, for another CPU or system. */
  const char *triple;
  /* For "obj" and "header": put before the name of each C function. */
  const char *prefix;
  /* For those, and a GPU's module and manifest: nonzero takes each function
   * whose parameters are all annotated, in place of the one given. */
  int32_t every_entry;
  int32_t reserved;
  /* As in arrjit_call_options. */
  double timeout_seconds;
  int (*should_stop)(void *context);
  void *context;
  /* Its numbers are compiled in, and its arrays follow the parameters. */
  const arrjit_host *host;
  void (*before_blocking)(void *context);
} arrjit_emit_options;

/* `kind` is "array", "kernel", "device", "passes", "llvm", "asm", "ptx",
 * "spirv", "spirv-text", "opencl-c", "manifest" (JSON that says how to run the
 * code), "plan" (the same with the code in it), "obj" (an object file with a C
 * function that runs the plan, on any target) or "header" (which declares that
 * function). */
ARRJIT_API arrjit_status arrjit_emit(arrjit_function *function,
                                     const char *kind,
                                     const arrjit_emit_options *options,
                                     arrjit_bytes **output,
                                     arrjit_error **error);

/* Only the code in an emitted object calls the next ones. The arrjit-runtime
 * library has them, and all that comes before "Modules" above. */
ARRJIT_API arrjit_status arrjit_object_call(void *entry,
                                            void *const *parameters,
                                            const arrjit_call_options *options,
                                            arrjit_error **error);
ARRJIT_API int32_t arrjit_should_stop(void);
ARRJIT_API void arrjit_yield(void);
ARRJIT_API int64_t arrjit_launch(void (*kernel)(const int64_t *, int64_t,
                                                int64_t),
                                 const int64_t *words, int64_t units,
                                 int64_t grain);
ARRJIT_API int64_t arrjit_host_op(int64_t op, int64_t a, int64_t b);
ARRJIT_API void *arrjit_acquire_guard(void);
ARRJIT_API void arrjit_release_guard(void *guard);
ARRJIT_API void arrjit_routine_eig(const void *call);
ARRJIT_API void arrjit_routine_eigh(const void *call);
ARRJIT_API void arrjit_routine_qr(const void *call);
ARRJIT_API void arrjit_routine_svd(const void *call);
ARRJIT_API void arrjit_routine_sort(const void *call);
ARRJIT_API void arrjit_routine_fft(const void *call);
ARRJIT_API void arrjit_routine_host(const void *call);

/* ---- The disk cache ----------------------------------------------------- */

/* What is set here overrides the environment. */
typedef struct arrjit_cache_options {
  size_t struct_size;
  /* Made when first needed. A relative one is resolved at once. */
  const char *folder;
  /* In bytes. */
  int64_t limit;
  /* Nonzero has compilations neither read nor write any file of the cache. */
  int32_t disabled;
  int32_t reserved;
} arrjit_cache_options;

/* Sets the options of the whole process, for later compilations. They replace
 * all that were set before, so NULL restores the defaults. */
ARRJIT_API arrjit_status arrjit_cache_configure(
    const arrjit_cache_options *options, arrjit_error **error);

/* Made only by the library, which may add fields. No string is NULL. */
typedef struct arrjit_cache_info {
  const char *folder;
  /* Why the cache is not in use. Empty if it is. */
  const char *problem;
  int64_t entries;
  int64_t bytes;
  int64_t limit;
} arrjit_cache_info;

ARRJIT_API arrjit_status arrjit_cache_describe(arrjit_cache_info **info,
                                               arrjit_error **error);
ARRJIT_API void arrjit_cache_info_free(arrjit_cache_info *info);
/* Removes the cache's own files from its folder, and nothing else. */
ARRJIT_API arrjit_status arrjit_cache_clear(arrjit_error **error);

#ifdef __cplusplus
}
#endif

#endif /* ARRJIT_ARRJIT_H */
