"""OpenCL's vector types as NumPy dtypes, equal to those of `pyopencl.cltypes`.

The five whose names are NumPy's for a scalar have the prefix `cl_`, as in program text.
"""

from arrjit import _core, _dtypes


def _family(lane: str) -> list[_dtypes.DType]:
    return [_core.parse_dtype(f"cl_{lane}{count}") for count in (2, 3, 4, 8, 16)]


char2, char3, char4, char8, char16 = _family("char")
uchar2, uchar3, uchar4, uchar8, uchar16 = _family("uchar")
short2, short3, short4, short8, short16 = _family("short")
ushort2, ushort3, ushort4, ushort8, ushort16 = _family("ushort")
int2, int3, int4, cl_int8, cl_int16 = _family("int")
uint2, uint3, uint4, cl_uint8, cl_uint16 = _family("uint")
long2, long3, long4, long8, long16 = _family("long")
ulong2, ulong3, ulong4, ulong8, ulong16 = _family("ulong")
half2, half3, half4, half8, half16 = _family("half")
float2, float3, float4, float8, cl_float16 = _family("float")
double2, double3, double4, double8, double16 = _family("double")
