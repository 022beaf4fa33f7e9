/* The vector types of OpenCL's headers and of CUDA's, in functions that leave
 * them every number of registers. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_platform.h>

/* As in CL/cl.h, which needs a C library. */
typedef cl_uint cl_bool;

#include "picks.h"

#define WIDTHS(T) PICKS(T##2) PICKS(T##3) PICKS(T##4) PICKS(T##8) PICKS(T##16)

WIDTHS(cl_char)
WIDTHS(cl_ushort)
WIDTHS(cl_int)
WIDTHS(cl_ulong)
WIDTHS(cl_float)
WIDTHS(cl_double)
PICKS(cl_bool)

#define __align__(n) __attribute__((aligned(n)))

/* clang-format off */
typedef struct __align__(4) { unsigned char x, y, z, w; } uchar4;
typedef struct __align__(8) { float x, y; } float2;
typedef struct { float x, y, z; } float3;
typedef struct __align__(16) { float x, y, z, w; } float4;
typedef struct __align__(8) { int x, y; } int2;
typedef struct __align__(16) { int x, y, z, w; } int4;
typedef struct __align__(16) { double x, y; } double2;
typedef struct __align__(16) { double x, y, z, w; } double4;
typedef struct __align__(16) { float a, b; } padded;
typedef struct { cl_bool a; cl_float2 b; } small_holder;
typedef struct { cl_char a; cl_float3 b; cl_bool c; } large_holder;
/* clang-format on */

PICKS(uchar4)
PICKS(float2)
PICKS(float3)
PICKS(float4)
PICKS(int2)
PICKS(int4)
PICKS(double2)
PICKS(double4)
PICKS(padded)
PICKS(small_holder)
PICKS(large_holder)

void lengths(int n, const float3 *points, float *out) {
  for (int i = 0; i < n; ++i)
    out[i] = points[i].x + points[i].y + points[i].z;
}
