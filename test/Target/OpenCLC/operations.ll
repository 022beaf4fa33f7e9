; Where C's meaning is not LLVM's.
; RUN: arrjit-codegen %s --target opencl-c > %t.cl
; RUN: clang --target=spir64 -cl-std=CL1.2 -fsyntax-only -pedantic -Werror %t.cl
; RUN: FileCheck %s < %t.cl

; A program's names may be OpenCL C's own, or no identifiers at all.
; CHECK: float extern_kernel(float);
; CHECK: float extern0x613B62(float);
declare float @arrjit.extern.kernel(float)
declare float @"arrjit.extern.a;b"(float)

; CHECK-LABEL: void names(
; CHECK-NOT: barrier
define void @names(ptr addrspace(1) %barrier, float %local) "arrjit-kernel"="1" {
  %a = call float @arrjit.extern.kernel(float %local)
  %b = call float @"arrjit.extern.a;b"(float %a)
  store float %b, ptr addrspace(1) %barrier
  ret void
}

; C would multiply these as ints, which may overflow.
; CHECK-LABEL: void wrapping(
; CHECK: ushort [[PRODUCT:v[0-9]+]] = (uint)[[A:v[0-9]+]] * (uint)[[A]];
; CHECK: = as_short([[PRODUCT]]) >> as_short((ushort)3u);
define void @wrapping(ptr addrspace(1) %p, i16 %a) "arrjit-kernel"="1" {
  %product = mul i16 %a, %a
  %shifted = ashr i16 %product, 3
  store i16 %shifted, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: void floats(
; CHECK: = !([[X:v[0-9]+]] >= (-0x0.000002p-126f));
; CHECK: ? as_float(2143289344u) : [[X]];
; CHECK: float_at1
define void @floats(ptr addrspace(1) %p, float %x) "arrjit-kernel"="1" {
  %test = fcmp ult float %x, 0xB6A0000000000000
  %y = select i1 %test, float 0x7FF8000000000000, float %x
  store float %y, ptr addrspace(1) %p, align 1
  ret void
}

; CHECK-LABEL: void saturate(
; CHECK: >= 0x1p63
; CHECK: (long)
define void @saturate(ptr addrspace(1) %p, double %x) "arrjit-kernel"="1" {
  %y = call i64 @llvm.fptosi.sat.i64.f64(double %x)
  store i64 %y, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: void swap(
; CHECK: uint [[A:v[0-9]+]] = [[A]]_next;
; CHECK: uint [[B:v[0-9]+]] = [[B]]_next;
; CHECK: [[A]]_next = [[B]];
; CHECK: [[B]]_next = [[A]];
define void @swap(ptr addrspace(1) %p, i32 %x, i32 %y) "arrjit-kernel"="1" {
entry:
  br label %loop
loop:
  %a = phi i32 [%x, %entry], [%b, %loop]
  %b = phi i32 [%y, %entry], [%a, %loop]
  store volatile i32 %a, ptr addrspace(1) %p
  %more = icmp ult i32 %a, %b
  br i1 %more, label %loop, label %done
done:
  ret void
}
