// A libOpenCL.so.1 for the tests alone. It passes each call on to the real
// loader, fails the Nth, and counts the objects that are alive.
//
// Every parameter is an integer or a pointer, so one signature serves for all.

#include <dlfcn.h>
#include <stdint.h>

/// The real loader, from dlopen.
void *loader;
/// The call that fails, counted from 1. Calls that undo something never do.
long calls_until_failure;
long live_objects;
const char *failed_call;
/// If not 0, the most threads that a group of any kernel may have.
long kernel_group_limit;

enum {
  OUT_OF_RESOURCES = -5,
  INVALID_WORK_GROUP_SIZE = -54,
  KERNEL_WORK_GROUP_SIZE = 0x11B0
};

typedef intptr_t Word;
#define PARAMETERS                                                             \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i
#define REAL(name)                                                             \
  ((Word (*)(PARAMETERS))dlsym(loader, #name))(a, b, c, d, e, f, g, h, i)

static int fails(const char *name) {
  if (calls_until_failure == 0 || --calls_until_failure > 0)
    return 0;
  failed_call = name;
  return 1;
}

#define PASSES(name, change)                                                   \
  Word name(PARAMETERS) {                                                      \
    live_objects += change;                                                    \
    return REAL(name);                                                         \
  }
#define MAY_FAIL(name, change)                                                 \
  Word name(PARAMETERS) {                                                      \
    if (fails(#name))                                                          \
      return OUT_OF_RESOURCES;                                                 \
    live_objects += change;                                                    \
    return REAL(name);                                                         \
  }
#define CREATES(name, status)                                                  \
  Word name(PARAMETERS) {                                                      \
    if (fails(#name)) {                                                        \
      *(int32_t *)status = OUT_OF_RESOURCES;                                   \
      return 0;                                                                \
    }                                                                          \
    Word object = REAL(name);                                                  \
    live_objects += object != 0;                                               \
    return object;                                                             \
  }

CREATES(clCreateContext, f)
CREATES(clCreateCommandQueue, d)
CREATES(clCreateBuffer, e)
CREATES(clCreateProgramWithBinary, g)
CREATES(clCreateProgramWithIL, d)
CREATES(clCreateProgramWithSource, e)
CREATES(clCreateKernel, c)
MAY_FAIL(clRetainContext, 1)
MAY_FAIL(clEnqueueMarkerWithWaitList, 1)
MAY_FAIL(clGetPlatformIDs, 0)
MAY_FAIL(clGetPlatformInfo, 0)
MAY_FAIL(clGetDeviceIDs, 0)
MAY_FAIL(clGetDeviceInfo, 0)
MAY_FAIL(clGetContextInfo, 0)
MAY_FAIL(clGetCommandQueueInfo, 0)
MAY_FAIL(clGetMemObjectInfo, 0)
MAY_FAIL(clGetEventInfo, 0)
MAY_FAIL(clGetProgramInfo, 0)
MAY_FAIL(clGetProgramBuildInfo, 0)
MAY_FAIL(clBuildProgram, 0)
MAY_FAIL(clSetKernelArg, 0)
MAY_FAIL(clEnqueueFillBuffer, 0)
MAY_FAIL(clEnqueueCopyBuffer, 0)
MAY_FAIL(clEnqueueWriteBuffer, 0)
MAY_FAIL(clEnqueueReadBuffer, 0)
MAY_FAIL(clEnqueueBarrierWithWaitList, 0)
MAY_FAIL(clFlush, 0)
MAY_FAIL(clFinish, 0)
PASSES(clRetainCommandQueue, 1)
PASSES(clReleaseCommandQueue, -1)
PASSES(clReleaseContext, -1)
PASSES(clReleaseMemObject, -1)
PASSES(clReleaseProgram, -1)
PASSES(clReleaseKernel, -1)
PASSES(clReleaseEvent, -1)

Word clGetKernelWorkGroupInfo(PARAMETERS) {
  if (fails(__func__))
    return OUT_OF_RESOURCES;
  Word status = REAL(clGetKernelWorkGroupInfo);
  if (kernel_group_limit && (uint32_t)c == KERNEL_WORK_GROUP_SIZE)
    *(Word *)e = kernel_group_limit;
  return status;
}

Word clEnqueueNDRangeKernel(PARAMETERS) {
  if (fails(__func__))
    return OUT_OF_RESOURCES;
  if (kernel_group_limit && *(Word *)f > kernel_group_limit)
    return INVALID_WORK_GROUP_SIZE;
  return REAL(clEnqueueNDRangeKernel);
}

/// The one extension that is asked for has the core function's signature.
Word clGetExtensionFunctionAddressForPlatform(void) {
  return (Word)clCreateProgramWithIL;
}
