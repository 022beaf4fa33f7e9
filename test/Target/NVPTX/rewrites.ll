; RUN: arrjit-codegen %s --target cuda --arch sm_80 > %t.ptx
; RUN: FileCheck %s < %t.ptx
; RUN: %if ptxas %{ ptxas -arch sm_80 %t.ptx -o %t.cubin %}

; The low bits of a float are never stored straight from its register.
; CHECK-LABEL: .entry low_bits(
; CHECK: and.b16 %low0, %low0, 255; st.global.b8 {{.*}}, %low0;
; CHECK: cvt.u32.u64 %low0, %rd{{[0-9]+}}; st.global.b32 {{.*}}, %low0;
define void @low_bits(ptr addrspace(1) %p, ptr addrspace(1) %q, float %x, double %y) "arrjit-kernel"="32" {
  %square = fmul float %x, %x
  %bits = bitcast float %square to i32
  %byte = trunc i32 %bits to i8
  store i8 %byte, ptr addrspace(1) %p
  %wide = fmul double %y, %y
  %more = bitcast double %wide to i64
  %word = trunc i64 %more to i32
  store i32 %word, ptr addrspace(1) %q
  ret void
}

; Nor where the code generator itself finds them.
; CHECK-LABEL: .entry low_lane(
; CHECK: mul.rn.f64
; CHECK: st.global.b32 {{.*}}, %low0;
define void @low_lane(ptr addrspace(1) %p, double %x) "arrjit-kernel"="32" {
  %square = fmul double %x, %x
  %pair = bitcast double %square to <2 x float>
  %low = extractelement <2 x float> %pair, i32 0
  store float %low, ptr addrspace(1) %p
  ret void
}

; An integer that comes from converting or comparing a float is stored as it is.
; CHECK-LABEL: .entry converted(
; CHECK-NOT: %low
; CHECK: ret;
define void @converted(ptr addrspace(1) %p, float %x) "arrjit-kernel"="32" {
  %whole = fptoui float %x to i8
  %positive = fcmp ogt float %x, 0.0
  %byte = select i1 %positive, i8 %whole, i8 7
  store i8 %byte, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: .entry neighbours(
; CHECK: ld.global.b32 {{.*}}, {{\[}}[[ADDRESS:%rd[0-9]+]]+256]
; CHECK: st.global.b32 {{\[}}[[ADDRESS]]+512]
define void @neighbours(ptr addrspace(1) %p, i32 %i, i32 %row) "arrjit-kernel"="32" {
  %j = add i32 %i, 64
  %j4 = mul i32 %j, 4
  %from = add i32 %j4, %row
  %source = getelementptr i8, ptr addrspace(1) %p, i32 %from
  %x = load i32, ptr addrspace(1) %source
  %k = add i32 %i, 128
  %k4 = mul i32 %k, 4
  %to = add i32 %k4, %row
  %target = getelementptr i8, ptr addrspace(1) %p, i32 %to
  store i32 %x, ptr addrspace(1) %target
  ret void
}

; A choice between -0.0 and a constant is made on their bits.
; CHECK-LABEL: .entry negative_zero(
; CHECK-NOT: selp.f32
; CHECK: selp.b32
define void @negative_zero(ptr addrspace(1) %p, float %x) "arrjit-kernel"="32" {
  %above = fcmp ogt float %x, 2.0
  %chosen = select i1 %above, float -0.0, float 1.0
  store float %chosen, ptr addrspace(1) %p
  ret void
}

; A product is shifted by a funnel shift, and anything else as usual.
; CHECK-LABEL: .entry shifted_products(
; CHECK-DAG: mul.lo.s32 [[PRODUCT:%r[0-9]+]],
; CHECK-DAG: shf.l.clamp.b32 {{.*}}, 0, [[PRODUCT]], 2;
; CHECK-DAG: shf.l.clamp.b32 %wide, 0, %wide, 3;
; CHECK-DAG: shl.b32 {{.*}}, 4;
define void @shifted_products(ptr addrspace(1) %p, i32 %x, i32 %y, i16 %u, i16 %v) "arrjit-kernel"="32" {
  %word = mul i32 %x, %y
  %word4 = shl i32 %word, 2
  store volatile i32 %word4, ptr addrspace(1) %p
  %half = mul i16 %u, %v
  %half8 = shl i16 %half, 3
  store volatile i16 %half8, ptr addrspace(1) %p
  %x16 = shl i32 %x, 4
  store volatile i32 %x16, ptr addrspace(1) %p
  ret void
}
