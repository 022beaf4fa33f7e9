// RUN: arrjit-opt %s | FileCheck %s

// Terms are multiplied out, merged and ordered.
// CHECK: "n0_0*n0_0 - 4"
%0 = kernel.value "(n0_0 - 2)*(2 + n0_0)" : i64

// The index of a reshaped contiguous array cancels to a linear one.
// CHECK: "4*i0"
%1 = kernel.value "4*n0_1*div(i0, n0_1) + 4*(i0 - n0_1*div(i0, n0_1))" : i64

// Whole multiples leave a quotient, and quotients of quotients merge.
// CHECK: "i0 + div(i1, n0_1)"
%2 = kernel.value "div(i0*n0_1 + i1, n0_1)" : i64
// CHECK: "div(i0, n0_0*n0_1)"
%3 = kernel.value "div(div(i0, n0_0), n0_1)" : i64

// Division floors.
// CHECK: "-4"
%4 = kernel.value "div(-7, 2)" : i64

// Extents and indices are not negative, but a scalar or a stride may be.
// CHECK: "n0_0"
%5 = kernel.value "max(n0_0, 0)" : i64
// CHECK: "max(0, s0_0)"
%6 = kernel.value "max(s0_0, 0)" : i64
// CHECK: "inside(i0 - 1)"
%7 = kernel.value "and(inside(i0), inside(i0 - 1))" : i1

// A comparison is not decided by a difference that could wrap.
// CHECK: "lt(9223372036854775807, n0_0 - 9223372036854775807)"
%8 = kernel.value "lt(9223372036854775807, n0_0 - 9223372036854775807)" : i1
