// RUN: arrjit-opt %s --convert-device-to-llvm | FileCheck %s

!floats = vector<4xf32>

// CHECK-DAG: llvm.func @arrjit.math.exp.v4f32({{.*}}other = none, argMem = none, inaccessibleMem = none
// CHECK-DAG: llvm.func @[[FREXP:arrjit.call.frexpf.[0-9A-F]+]](f32) -> !llvm.struct<(f32, i32)> {{.*}}"arrjit-prototype", "float; float; out i32"
array.program "f" {
  builtin.module @host {
    // CHECK: llvm.func @functions
    func.func @functions(%x: !floats, %mask: vector<4xi1>, %y: f32) {
      // CHECK: llvm.call @arrjit.math.exp.v4f32(%arg0)
      %e = device.math "exp"(%x) : (!floats) -> !floats
      // CHECK: %[[PAIR:.*]] = llvm.call @[[FREXP]](%arg2)
      // CHECK: llvm.extractvalue %[[PAIR]][1]
      %one:2 = device.call "frexpf"(%y) as "float; float; out i32" : (f32) -> (f32, i32)
      // CHECK: %[[CALLEE:.*]] = llvm.mlir.addressof @arrjit.call.j0f.
      // CHECK: llvm.call @arrjit.lanes.j0f.{{.*}}.4(%[[CALLEE]], %arg1, %arg0)
      %lanes = device.call "j0f"(%x) as "float; float" where %mask : vector<4xi1> : (!floats) -> !floats
      return
    }

    // CHECK-LABEL: llvm.func @intrinsics
    func.func @intrinsics(%n: i64, %x: f64, %mask: vector<8xi1>) {
      // CHECK: llvm.intr.bswap(%arg0)
      %a = device.intrinsic byte_swap %n : (i64) -> i64
      // CHECK: llvm.intr.fmuladd(%arg1, %arg1, %arg1)
      %b = device.intrinsic multiply_add %x, %x, %x : (f64, f64, f64) -> f64
      // CHECK: llvm.intr.sadd.sat(%arg0, %arg0)
      %c = device.intrinsic saturating_add %n, %n : (i64, i64) -> i64
      // CHECK: llvm.call_intrinsic "llvm.fptosi.sat"(%arg1)
      %d = device.intrinsic saturating_to_int %x : (f64) -> i64
      // CHECK: %[[PRODUCT:.*]] = "llvm.intr.smul.with.overflow"(%arg0, %arg0)
      // CHECK: llvm.extractvalue %[[PRODUCT]][1]
      %e = device.intrinsic multiply_overflows %n, %n : (i64, i64) -> i1
      // CHECK: llvm.bitcast %arg2 : vector<8xi1> to i8
      %f = device.intrinsic mask_bits %mask : (vector<8xi1>) -> i8
      return
    }

    // CHECK-LABEL: llvm.func @runtime
    func.func @runtime(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) {
      // CHECK: llvm.call @arrjit_host_op(%arg1, %arg1, %arg2)
      %value = device.evaluate %begin, %begin, %end : (i64, i64, i64) -> i64
      // CHECK: %[[KERNEL:.*]] = llvm.mlir.addressof @runtime
      // CHECK: llvm.call @arrjit_launch(%[[KERNEL]], %arg0, %arg2, %arg1)
      %stopped = device.launch @runtime(%parameters : !device.ptr<generic>) units %end grain %begin
      // CHECK: %[[NULL:.*]] = llvm.mlir.zero
      // CHECK: llvm.call @arrjit_launch(%[[NULL]], %[[NULL]],
      %asked = device.launch units %end grain %begin
      // CHECK: llvm.call @arrjit_yield()
      device.yield_thread
      return
    }
  }
}
