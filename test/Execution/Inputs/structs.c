/* A type from each class of the C ABIs, in functions that leave it every number
 * of registers. The tests read the typedefs from here. */

#include "picks.h"

/* clang-format off */
typedef struct { int32_t a, b; } two_ints;
typedef struct { int64_t a; int32_t b; } long_int;
typedef struct { float a, b; } two_floats;
typedef struct { float a, b, c; } three_floats;
typedef struct { double a, b; } two_doubles;
typedef struct { double a; int32_t b; } double_int;
typedef struct { int8_t a; double b; } byte_double;
typedef struct { float a; int32_t b; } float_int;
typedef struct { float a; double b; } float_double;
typedef struct { uint8_t r, g, b; } three_bytes;
typedef struct { _Bool a; int16_t b[4]; } flag_shorts;
typedef struct { two_floats a; uint16_t b; } nested;
typedef struct { double a, b, c; } three_doubles;
typedef struct { int64_t a; float b[3]; uint8_t c; } large;
/* clang-format on */
typedef float _Complex cfloat;
typedef double _Complex cdouble;
typedef uint8_t uchar4 __attribute__((vector_size(4)));
typedef float float2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16)));

PICKS(two_ints)
PICKS(long_int)
PICKS(two_floats)
PICKS(three_floats)
PICKS(two_doubles)
PICKS(double_int)
PICKS(byte_double)
PICKS(float_int)
PICKS(float_double)
PICKS(three_bytes)
PICKS(flag_shorts)
PICKS(nested)
PICKS(three_doubles)
PICKS(large)
PICKS(cfloat)
PICKS(cdouble)
PICKS(uchar4)
PICKS(float2)
PICKS(float4)

unsigned char bit_two(unsigned char flag, int bits) { return flag * bits & 4; }
