# RUN: arrjit compile %s --entry weak --emit=array | FileCheck %s --check-prefix=WEAK --implicit-check-not=f64
# RUN: arrjit compile %s --entry folded --emit=array | FileCheck %s --check-prefix=FOLDED --implicit-check-not=arith.select --implicit-check-not=kernel.math
# RUN: arrjit compile %s --entry parts --emit=array | FileCheck %s --check-prefix=PARTS
# RUN: arrjit compile %s --entry lanes --emit=array | FileCheck %s --check-prefix=LANES --implicit-check-not=array.read --implicit-check-not=array.write
# RUN: arrjit compile %s --entry exits --emit=array | arrjit-opt --array-remove-dead-code | FileCheck %s --check-prefix=EXITS --implicit-check-not=array.map
# RUN: arrjit compile %s --entry stored --emit=array | FileCheck %s --check-prefix=STORED --implicit-check-not=array.alloc
# RUN: arrjit compile -e 'a + 1' 'a=ones((5, 6, 3), float32)' --emit=array | FileCheck %s --check-prefix=CLASS


# Arithmetic on Python scalars is the host's, and reaches the device as a float32.
# WEAK: kernel.value "ftosingle(fmul({{.*}}scalar(1, 0){{.*}}))" : f32
def weak(x: float32[:], gain: float):
    return x * (gain * 0.1)


# Constant operands need no guard and no library call.
# FOLDED: arith.divui
# FOLDED: arith.shrsi
# FOLDED: arith.mulf %[[X:[a-z0-9]+]], %[[X]]
def folded(i: int32[:], x: float32[:]):
    return i // 255, i >> 3, x**2


# A complex array is two real ones, and a float16 is widened for arithmetic.
# PARTS-DAG: array.read %[[Z:[0-9]+]]["8*i0"] : <f32
# PARTS-DAG: array.read %[[Z]]["8*i0 + 4"] : <f32
# PARTS-DAG: array.read %{{[0-9]+}}["2*i0"] : <f16
# PARTS: arith.extf %{{.*}} : f16 to f32
def parts(z: complex64[::1], h: float16[::1]):
    return z * h


# A vector array is one read and one write, with an axis of lanes.
# LANES: array.read %{{[0-9]+}}["4*i0 + i1"] : <i8 ["n0_0", "4"]>
# LANES: array.write {{.*}}["4*i0 + i1"] : <i8 ["n0_0", "4"]>
def lanes(v: uchar4[::1]):
    return v + 1


# An element function is one map. Its loop carries only what is read again: the condition, the
# counter, the result, whether it has returned, and `x`.
# EXITS: array.map
# EXITS: scf.while {{.*}} : (i1, i64, f32, i64, i1) ->
@elementwise
def halvings(x):
    for i in range(100):
        half = x / 2
        if half < 1:
            return i
        x = half
    return -1


def exits(x: float32[:]):
    return halvings(x)


# An array that had to be stored is returned as it is.
# STORED: %[[OUT:[0-9]+]] = array.alloc
# STORED: array.result %[[OUT]]
def stored(x: float32[::1]):
    y = x * 2
    y[0] = 0
    return y


# A few channels are compiled in, and dense strides are products of extents.
# CLASS: array.read %{{[0-9]+}}["12*n0_1*i0 + 12*i1 + 4*i2"] : <f32 ["n0_0", "n0_1", "3"]>
