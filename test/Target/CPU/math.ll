; RUN: arrjit-codegen %s --arch haswell --emit llvm | FileCheck %s --check-prefixes CHECK,AVX2
; RUN: arrjit-codegen %s --arch skylake-avx512 --emit llvm | FileCheck %s --check-prefixes CHECK,AVX512
; RUN: arrjit-codegen %s --triple x86_64-pc-windows-msvc --emit llvm | FileCheck %s --check-prefix LIBM --implicit-check-not _ZGV
; RUN: arrjit-codegen %s --triple x86_64-linux-gnu --arch haswell --emit llvm | FileCheck %s --check-prefix ANY-GLIBC --implicit-check-not _ZGVdN4v_tan
; REQUIRES: x86-libmvec

declare double @arrjit.math.tan.f64(double)
declare <8 x double> @arrjit.math.tan.v8f64(<8 x double>)
declare <4 x double> @arrjit.math.sin.v4f64(<4 x double>)
declare <3 x float> @arrjit.math.pow.v3f32(<3 x float>, <3 x float>)
declare <16 x float> @arrjit.math.tgamma.v16f32(<16 x float>)
declare <16 x float> @arrjit.math.exp.v16f32(<16 x float>)

; A scalar goes through the same routine as a vector, even if it is a constant.
; CHECK-LABEL: @scalar(
; AVX2: call <4 x double> @_ZGVdN4v_tan(<4 x double> splat (double 1.0
; AVX512: call <8 x double> @_ZGVeN8v_tan(<8 x double> splat (double 1.0
; LIBM: call double @tan(double 1.0
define double @scalar() {
  %y = call double @arrjit.math.tan.f64(double 1.0)
  ret double %y
}

; Equal calls are merged, and the rest is split into registers.
; CHECK-LABEL: @wide(
; AVX2-COUNT-2: call <4 x double> @_ZGVdN4v_tan
; AVX512: call <8 x double> @_ZGVeN8v_tan
; CHECK-NOT: call
; CHECK: ret
define <8 x double> @wide(<8 x double> %x) {
  %a = call <8 x double> @arrjit.math.tan.v8f64(<8 x double> %x)
  %b = call <8 x double> @arrjit.math.tan.v8f64(<8 x double> %x)
  %y = fadd <8 x double> %a, %b
  ret <8 x double> %y
}

; CHECK-LABEL: @narrow(
; CHECK: shufflevector <3 x float> %x, {{.*}} <i32 0, i32 1, i32 2, i32 0,
; AVX2: @_ZGVdN8vv_powf
; AVX512: @_ZGVeN16vv_powf
define <3 x float> @narrow(<3 x float> %x, <3 x float> %p) {
  %y = call <3 x float> @arrjit.math.pow.v3f32(<3 x float> %x, <3 x float> %p)
  ret <3 x float> %y
}

; CHECK-LABEL: @perLane(
; CHECK: phi i64
; CHECK: call double @tgamma(
; CHECK-NOT: call
; CHECK: ret
define <16 x float> @perLane(<16 x float> %x) {
  %y = call <16 x float> @arrjit.math.tgamma.v16f32(<16 x float> %x)
  ret <16 x float> %y
}

; CHECK-LABEL: @inline(
; CHECK-NOT: exp
; CHECK: @llvm.fma.v16f32
; CHECK-NOT: exp
; CHECK: ret
; LIBM: call float @expf(
define <16 x float> @inline(<16 x float> %x) {
  %y = call <16 x float> @arrjit.math.exp.v16f32(<16 x float> %x)
  ret <16 x float> %y
}

; Only a huge angle needs the library.
; CHECK-LABEL: @angle(
; CHECK: @llvm.fma.v4f64
; CHECK: br i1 {{.*}} !prof
; CHECK: call {{.*}} @_ZGV{{.*}}_sin
; CHECK: phi <4 x double>
define <4 x double> @angle(<4 x double> %x) {
  %y = call <4 x double> @arrjit.math.sin.v4f64(<4 x double> %x)
  ret <4 x double> %y
}

; A named triple takes only the vector functions that every glibc has.
; ANY-GLIBC: call double @tan(
; ANY-GLIBC: call <8 x float> @_ZGVdN8vv_powf
