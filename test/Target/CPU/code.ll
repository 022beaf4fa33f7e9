; RUN: arrjit-codegen %s --triple x86_64-linux-gnu --arch skylake-avx512 | FileCheck %s --check-prefix AVX512
; RUN: arrjit-codegen %s --triple x86_64-linux-gnu --arch haswell --fastmath | FileCheck %s --check-prefix FAST
; RUN: arrjit-codegen %s --triple aarch64-linux-gnu | FileCheck %s --check-prefix NEON

; The imports are the object's undefined symbols, in any file format. With no
; F16C, float16 still needs no support library.
; RUN: arrjit-codegen %s --triple x86_64-linux-gnu --emit imports | FileCheck %s --check-prefix IMPORTS --implicit-check-not __
; RUN: arrjit-codegen %s --triple x86_64-pc-windows-gnu --emit imports | FileCheck %s --check-prefix IMPORTS
; RUN: arrjit-codegen %s --triple x86_64-apple-macos --emit imports | FileCheck %s --check-prefix IMPORTS
; IMPORTS-DAG: external arrjit.extern.j0 j0
; IMPORTS-DAG: system floor floor

; AVX512-LABEL: square:
; AVX512: vmulps {{.*}}%zmm
; AVX512: vaddps {{.*}}%zmm
; FAST-LABEL: square:
; FAST: vfmadd
; NEON-LABEL: square:
; NEON-NOT: fmla
; NEON: fadd v{{[0-9]+}}.4s
; NEON-NOT: fmla
define void @square(ptr %p, ptr %q) "arrjit-kernel" {
  %x = load <16 x float>, ptr %p
  %y = load <16 x float>, ptr %q
  %product = fmul <16 x float> %x, %x
  %sum = fadd <16 x float> %product, %y
  store <16 x float> %sum, ptr %p
  ret void
}

declare <8 x float> @arrjit.math.half_to_float.v8f32(<8 x i16>)
declare <8 x i16> @arrjit.math.float_to_half.v8f32(<8 x float>)

; AVX512-LABEL: halves:
; AVX512: vcvtph2ps
; AVX512: vcvtps2ph
; NEON-LABEL: halves:
; NEON: fcvtl
define void @halves(ptr %p) "arrjit-kernel" {
  %h = load <8 x i16>, ptr %p
  %x = call <8 x float> @arrjit.math.half_to_float.v8f32(<8 x i16> %h)
  %y = fmul <8 x float> %x, %x
  %g = call <8 x i16> @arrjit.math.float_to_half.v8f32(<8 x float> %y)
  store <8 x i16> %g, ptr %p
  ret void
}

declare double @arrjit.extern.j0(double)

define void @calls(ptr %p) "arrjit-kernel" {
  %x = load double, ptr %p
  %y = call double @arrjit.extern.j0(double %x)
  %z = call double @llvm.floor(double %y)
  store double %z, ptr %p
  ret void
}
