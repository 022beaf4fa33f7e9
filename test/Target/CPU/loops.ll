; Allocas become values, and what a loop does not change leaves it.
; RUN: arrjit-codegen %s --triple aarch64-linux-gnu --emit llvm | FileCheck %s

; CHECK-NOT: alloca
; CHECK: load double, ptr %x
; CHECK: call double @erfc
; CHECK: phi i64
; CHECK-NOT: call
; CHECK: store double
declare double @arrjit.math.erfc.f64(double)

define void @fill(ptr noalias %x, ptr noalias %y, i64 %n) "arrjit-kernel" {
  %counter = alloca i64
  store i64 0, ptr %counter
  br label %head
head:
  %i = load i64, ptr %counter
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %value = load double, ptr %x
  %result = call double @arrjit.math.erfc.f64(double %value)
  %to = getelementptr double, ptr %y, i64 %i
  store double %result, ptr %to
  %next = add i64 %i, 1
  store i64 %next, ptr %counter
  br label %head
done:
  ret void
}
