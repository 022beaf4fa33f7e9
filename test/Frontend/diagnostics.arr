# RUN: split-file %s %t
# RUN: not arrjit compile %t/name.arr --emit=array 2>&1 | FileCheck %t/name.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/local.arr --emit=array 2>&1 | FileCheck %t/local.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/missing.arr --emit=array 2>&1 | FileCheck %t/missing.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/member.arr --emit=array 2>&1 | FileCheck %t/member.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/import.arr --emit=array 2>&1 | FileCheck %t/import.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/xor.arr --emit=array 2>&1 | FileCheck %t/xor.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/keyword.arr --emit=array 2>&1 | FileCheck %t/keyword.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/count.arr --emit=array 2>&1 | FileCheck %t/count.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/untyped.arr --emit=array 2>&1 | FileCheck %t/untyped.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/axis.arr --emit=array 2>&1 | FileCheck %t/axis.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/result.arr --emit=array 2>&1 | FileCheck %t/result.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/ambiguous.arr --emit=array 2>&1 | FileCheck %t/ambiguous.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/branch.arr --emit=array 2>&1 | FileCheck %t/branch.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/loop.arr --emit=array 2>&1 | FileCheck %t/loop.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/while.arr --emit=array 2>&1 | FileCheck %t/while.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/lane.arr --emit=array 2>&1 | FileCheck %t/lane.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/lanes.arr --emit=array 2>&1 | FileCheck %t/lanes.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/widths.arr --emit=array 2>&1 | FileCheck %t/widths.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/repeated.arr --emit=array 2>&1 | FileCheck %t/repeated.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/record.arr --emit=array 2>&1 | FileCheck %t/record.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/field.arr --emit=array 2>&1 | FileCheck %t/field.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/recursion.arr --emit=array 2>&1 | FileCheck %t/recursion.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/paths.arr --emit=array 2>&1 | FileCheck %t/paths.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/mixed.arr --emit=array 2>&1 | FileCheck %t/mixed.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/whole.arr --emit=array 2>&1 | FileCheck %t/whole.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/unindexed.arr --emit=array 2>&1 | FileCheck %t/unindexed.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/slice.arr --emit=array 2>&1 | FileCheck %t/slice.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/copy.arr --emit=array 2>&1 | FileCheck %t/copy.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/shared.arr --emit=array 2>&1 | FileCheck %t/shared.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/prototype.arr --emit=array 2>&1 | FileCheck %t/prototype.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/ctype.arr --emit=array 2>&1 | FileCheck %t/ctype.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/pointer.arr --emit=array 2>&1 | FileCheck %t/pointer.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/variadic.arr --emit=array 2>&1 | FileCheck %t/variadic.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/constant.arr --emit=array 2>&1 | FileCheck %t/constant.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/unrolled.arr --emit=array 2>&1 | FileCheck %t/unrolled.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/endless.arr --emit=array 2>&1 | FileCheck %t/endless.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/doubling.arr --emit=array 2>&1 | FileCheck %t/doubling.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/depth.arr --emit=array 2>&1 | FileCheck %t/depth.arr --check-prefix=ERROR
# RUN: not arrjit compile %t/registers.arr --emit=array 2>&1 | FileCheck %t/registers.arr --check-prefix=ERROR

#--- name.arr
def f(x: float32[:]):
    return sqrtt(x)
# ERROR: :[[@LINE-1]]:12: error: name 'sqrtt' is not defined; did you mean 'sqrt'?

#--- local.arr
def f(width: int):
    return widht
# ERROR: :[[@LINE-1]]:12: error: name 'widht' is not defined; did you mean 'width'?

#--- missing.arr
def f(x: float32[:]):
    return np.load(x)
# ERROR: :[[@LINE-1]]:15: error: 'numpy.load' is not supported

#--- member.arr
def f(x: float32[:]):
    return np.maximun(x, 0)
# ERROR: :[[@LINE-1]]:15: error: 'numpy.maximun' is not known; did you mean 'maximum'?

#--- import.arr
import os
def f():
    return os.name
# ERROR: :[[@LINE-1]]:12: error: 'os' comes from 'os', which is not supported

#--- xor.arr
def f(x: float32[:]):
    return x ^ 2
# ERROR: :[[@LINE-1]]:14: error: '^' is exclusive or, which needs integers; for a power, write '**'

#--- keyword.arr
def f(x: float32[:]):
    return clip(x, low=0)
# ERROR: :[[@LINE-1]]:12: error: clip() got an unexpected keyword argument 'low'

#--- count.arr
def f(x: float32[:]):
    return hypot(x)
# ERROR: :[[@LINE-1]]:12: error: hypot() is missing the argument 'x2'

#--- untyped.arr
def f(x):
# ERROR: :[[@LINE-1]]:7: error: the type of 'x' is not known; annotate it
    return x

#--- axis.arr
def f(x: float32[1:]):
# ERROR: :[[@LINE-1]]:7: error: an axis in an annotation must be ':', '::1' or an extent
    return x

#--- result.arr
def f(x: float32[:]):
    return x, 'done'
# ERROR: :[[@LINE-1]]:5: error: a result must be an array or a number, not a string

#--- ambiguous.arr
def f(x: float32[:]):
    if x > 0:
# ERROR: :[[@LINE-1]]:5: error: the truth value of a 1-D bool array is ambiguous; use where()
        return x

#--- branch.arr
def f(x: float32[:]):
    if x.sum() > 0:
        x = x[:, None]
    return x
# ERROR: :[[@LINE-1]]:12: error: 'x' is a 2-D float32 array on one path and a 1-D float32 array on another

#--- loop.arr
def f(x: float32[:], n: int):
    rows = []
    for _ in range(n):
        rows.append(None)
# ERROR: :[[@LINE-1]]:{{[0-9]+}}: error: a list whose length is not a constant cannot hold None

#--- while.arr
def f(x: float32[:]):
    while x > 0:
# ERROR: :[[@LINE-1]]:5: error: the truth value of a 1-D bool array is ambiguous; use where(), any(), all()
        x -= 1

#--- lane.arr
def f(v: float2[:]):
    return v.xz
# ERROR: :[[@LINE-1]]:14: error: 'xz' names a lane that float2 does not have

#--- lanes.arr
def f(v: float2[:]):
    return float4(v, 1)
# ERROR: :[[@LINE-1]]:12: error: float4 has 4 lanes, but 3 were given

#--- widths.arr
def f(v: float2[:], w: int4[:]):
    return v + w
# ERROR: :[[@LINE-1]]:14: error: cannot combine vectors of 2 and 4 lanes

#--- repeated.arr
def f(v: float2[:]):
    v.xx = v
# ERROR: :[[@LINE-1]]:7: error: assignment destination is read-only

#--- record.arr
Pair = dtype([('key', int32), ('value', float32)])
def f(p: Pair[:]):
    return p + p
# ERROR: :[[@LINE-1]]:14: error: 'add' is not supported for a 1-D record(key: int32, value: float32) array

#--- field.arr
Pair = dtype([('key', int32), ('value', float32)])
def f(p: Pair[:]):
    return p.valeu
# ERROR: :[[@LINE-1]]:14: error: {{.*}} has no attribute 'valeu'; did you mean 'value'?

#--- recursion.arr
@elementwise
def f(n: int32):
    return 1 if n < 2 else n * f(n - 1)
# ERROR: :[[@LINE-1]]:32: error: 'f' calls itself, but an @elementwise function cannot be recursive

#--- paths.arr
@elementwise
def f(x: float32):
# ERROR: :[[@LINE-1]]:5: error: 'f' does not return a value on every path
    if x > 0:
        return x

#--- mixed.arr
@elementwise
def f(x: float32):
    y = x
    if x > 0:
        y = x, x
    return y
# ERROR: :[[@LINE-1]]:12: error: 'y' is a tuple of 2 on one path and a float32 on another

#--- whole.arr
@elementwise
def f(x: float32):
    return cumsum(x)
# ERROR: :[[@LINE-1]]:12: error: 'cumsum' works on whole arrays, so an @elementwise function cannot use it

#--- unindexed.arr
@elementwise
def f(table: float32[:]):
    return table + 1
# ERROR: :[[@LINE-1]]:18: error: an @elementwise function must index a 1-D float32 array to use it

#--- slice.arr
@elementwise
def f(table: float32[:], i: int32):
    return table[i:]
# ERROR: :[[@LINE-1]]:17: error: an @elementwise function can index an array only with integers and ':'

#--- copy.arr
@elementwise
def f(v: float4):
# ERROR: :[[@LINE-1]]:5: error: 'f' changes its copy of an element and returns nothing
    v.x = 0

#--- shared.arr
def clear(a):
    a[0] = 0
# ERROR: :[[@LINE-1]]:6: error: cannot store into 'a', which is a copy
@elementwise
def f(x: float32):
    a = ones(2)
    clear(a)
    return a[0]

#--- prototype.arr
g = extern('j0')
# ERROR: :[[@LINE-1]]:5: error: 'j0' is not a C prototype
def f(): pass

#--- ctype.arr
g = extern('double g(matrix m)')
# ERROR: :[[@LINE-1]]:5: error: 'matrix' is not a C type that is supported
def f(): pass

#--- pointer.arr
g = extern('char *getenv(int)')
# ERROR: :[[@LINE-1]]:5: error: a result that is a pointer in a C prototype is not supported
def f(): pass

#--- variadic.arr
g = extern('int g(int, ...)')
# ERROR: :[[@LINE-1]]:5: error: a variadic C function cannot be called
def f(): pass

#--- constant.arr
def f():
    return 9**9**9**9
# ERROR: :[[@LINE-1]]:16: error: an integer constant passes the limit of 16384 bits

#--- unrolled.arr
def f():
    return tuple(range(10**9))
# ERROR: :[[@LINE-1]]:12: error: unrolling this passes the limit of 100000 items

#--- endless.arr
def f():
    return [0 for i in tuple(range(1000)) for j in tuple(range(1000))]
# ERROR: :[[@LINE-1]]:{{[0-9]+}}: error: the program passes the limit of 300000 steps

#--- doubling.arr
def f():
    t = 1,
    for i in range(60):
        t = t, t
    return t == t
# ERROR: :[[@LINE-1]]:14: error: the program passes the limit of 300000 steps

#--- depth.arr
def f():
    return f()
# ERROR: :[[@LINE-1]]:12: error: the calls of 'f' pass the limit of 200 deep

#--- registers.arr
@elementwise
def f(x: float32):
    return zeros((100, 100))[0, 0]
# ERROR: :[[@LINE-1]]:12: error: a record or local array passes the limit of 4096 numbers
