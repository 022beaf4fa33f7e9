; What LLVM's SPIR-V writer would get wrong, or OpenCL 1.2 lacks.
; RUN: arrjit-codegen %s --target spirv | FileCheck %s --implicit-check-not Float16

; CHECK-LABEL: %booleans = OpFunction
; CHECK: OpBitwiseAnd %uint
; CHECK: OpLogicalAnd
; CHECK: OpLogicalOr
; CHECK: [[WIDE:%.*]] = OpSelect %uint {{.*}} %uint_4294967295
; CHECK: OpConvertSToF %float [[WIDE]]
define void @booleans(ptr addrspace(1) %p, i32 %a, i32 %b) "arrjit-kernel"="1" {
  %odd = trunc i32 %a to i1
  %less = icmp slt i32 %a, %b
  %both = mul i1 %odd, %less
  %zero = icmp eq i32 %b, 0
  %either = call i1 @llvm.umax(i1 %both, i1 %zero)
  %real = sitofp i1 %either to float
  store float %real, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: %casts = OpFunction
; CHECK: OpUConvert %uchar
; CHECK: OpUConvert %ushort
define void @casts(ptr addrspace(1) %p, i32 %a) "arrjit-kernel"="1" {
  %byte = trunc i32 %a to i8
  %short = zext i8 %byte to i16
  store i16 %short, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: %trailing = OpFunction
; CHECK-NOT: ctz
; CHECK: OpBitCount
define void @trailing(ptr addrspace(1) %p, i32 %a) "arrjit-kernel"="1" {
  %count = call i32 @llvm.cttz(i32 %a, i1 false)
  store i32 %count, ptr addrspace(1) %p
  ret void
}

declare <3 x float> @arrjit.math.half_to_float.v3f32(<3 x i16>)
declare <3 x float> @arrjit.math.sin.v3f32(<3 x float>)

; CHECK-LABEL: %threeLanes = OpFunction
; CHECK-COUNT-3: OpLoad %ushort
; CHECK-COUNT-3: OpExtInst %float %{{.*}} sin
; CHECK-COUNT-3: OpStore
define void @threeLanes(ptr addrspace(1) %p) "arrjit-kernel"="1" {
  %h = load <3 x i16>, ptr addrspace(1) %p, align 2
  %x = call <3 x float> @arrjit.math.half_to_float.v3f32(<3 x i16> %h)
  %y = call <3 x float> @arrjit.math.sin.v3f32(<3 x float> %x)
  store <3 x float> %y, ptr addrspace(1) %p, align 4
  ret void
}
