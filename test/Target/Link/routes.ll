; DEFINE: %{c} = %S/../Inputs/functions.c

; Unlinked functions stay imports, and are called only for enabled lanes.
; RUN: arrjit-codegen %s --emit llvm | FileCheck %s --check-prefix CALLED
; CALLED: [[ENABLED:%.*]] = trunc i8 %{{.*}} to i1
; CALLED: br i1 [[ENABLED]]
; CALLED: call float @arrjit.extern.shade(
; CALLED: call i32 @arrjit.extern.collatz(i8 zeroext
; RUN: arrjit-codegen %s --target cuda --emit imports | FileCheck %s --check-prefix IMPORTS
; RUN: arrjit-codegen %s --target spirv --emit imports | FileCheck %s --check-prefix IMPORTS
; IMPORTS: external shade shade
; IMPORTS: external collatz collatz

; Bitcode is inlined, and on the CPU it is vectorised unless it loops.
; RUN: arrjit-codegen %s --link %{c} --emit llvm | FileCheck %s --check-prefix INLINED --implicit-check-not shade( --implicit-check-not collatz(
; INLINED-DAG: fmul <4 x float>
; INLINED-DAG: sdiv <4 x i32>
; INLINED-DAG: @llvm.masked.gather.v4f32
; INLINED-DAG: mul i32 {{.*}}3
; RUN: clang -O2 -g -c -emit-llvm %{c} -o %t.bc
; RUN: arrjit-codegen %s --link %t.bc --target cuda | FileCheck %s --check-prefix PTX --implicit-check-not call --implicit-check-not fma
; PTX: .entry k(
; RUN: arrjit-codegen %s --link %t.bc --target spirv | FileCheck %s --check-prefix SPIRV --implicit-check-not OpFunctionCall
; SPIRV: OpVariable {{.*}} UniformConstant

; PTX is joined, under the newer of the two headers.
; RUN: clang --target=nvptx64 -march=sm_75 -O2 -S %{c} -o %t.ptx
; RUN: arrjit-codegen %s --link %t.ptx --target cuda | FileCheck %s --check-prefix JOINED --implicit-check-not .extern
; JOINED: .target sm_75
; JOINED: .visible .func {{.*}} shade(
; JOINED: .entry k(
; RUN: %if ptxas %{ arrjit-codegen %s --link %t.ptx --target cuda > %t.joined.ptx && ptxas -arch sm_80 %t.joined.ptx -o %t.cubin %}
; RUN: arrjit-codegen %s --link %t.ptx --target nvcl | FileCheck %s --check-prefix OPENCL --implicit-check-not .func
; OPENCL-COUNT-2: .visible .func

; RUN: clang --target=spirv64 -x cl -O1 -c %{c} -o %t.spv
; RUN: arrjit-codegen %s --link %t.spv --target spirv --emit imports | count 0

declare float @arrjit.extern.shade(float, i32)
declare i32 @arrjit.extern.collatz(i8 zeroext)
declare <4 x float> @arrjit.lanes.0(ptr, <4 x i1>, <4 x float>, <4 x i32>)
declare <4 x i32> @arrjit.lanes.1(ptr, <4 x i1>, <4 x i8>)

define void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) "arrjit-kernel"="1" {
  %x = load <4 x float>, ptr addrspace(1) %p
  %n = load <4 x i32>, ptr addrspace(1) %q
  %mask = icmp slt <4 x i32> %n, splat (i32 1000)
  %y = call <4 x float> @arrjit.lanes.0(ptr @arrjit.extern.shade, <4 x i1> %mask, <4 x float> %x, <4 x i32> %n)
  store <4 x float> %y, ptr addrspace(1) %p
  %start = trunc <4 x i32> %n to <4 x i8>
  %steps = call <4 x i32> @arrjit.lanes.1(ptr @arrjit.extern.collatz, <4 x i1> splat (i1 true), <4 x i8> %start)
  store <4 x i32> %steps, ptr addrspace(1) %q
  ret void
}
