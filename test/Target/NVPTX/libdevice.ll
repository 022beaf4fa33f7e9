; REQUIRES: libdevice
; RUN: arrjit-codegen %s --target cuda | FileCheck %s --implicit-check-not __nv_ --implicit-check-not .extern
; RUN: arrjit-codegen %s --target cuda --fastmath | FileCheck %s --check-prefix FAST

; CHECK-LABEL: .entry logs(
; CHECK-NOT: lg2.approx
; CHECK: fma.rn.f32
; FAST: lg2.approx.f32
declare <2 x float> @arrjit.math.log.v2f32(<2 x float>)

define void @logs(ptr addrspace(1) %p) "arrjit-kernel"="32" {
  %x = load <2 x float>, ptr addrspace(1) %p
  %y = call <2 x float> @arrjit.math.log.v2f32(<2 x float> %x)
  store <2 x float> %y, ptr addrspace(1) %p
  ret void
}
