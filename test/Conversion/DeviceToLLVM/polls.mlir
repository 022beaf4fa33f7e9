// RUN: arrjit-opt %s --convert-device-to-llvm | FileCheck %s

// A poll counts its work down, asks only when that runs out, and may return.
// CHECK: llvm.func @kernel0
// CHECK: %[[WORK:.*]] = llvm.mlir.constant(128 : i32)
// CHECK: llvm.sub %{{.*}}, %[[WORK]]
// CHECK: llvm.cond_br %{{.*}} weights([1, 1048575]), ^[[ASK:.*]], ^[[ON:.*]]
// CHECK: ^[[ASK]]:
// CHECK: llvm.call @arrjit_should_stop()
// CHECK: llvm.cond_br %{{.*}} weights([1, 1048575]), ^[[EXIT:.*]], ^[[ON]]
// CHECK: ^[[ON]]:
// CHECK-NEXT: llvm.fence
// CHECK: ^[[EXIT]]:
// CHECK-NEXT: llvm.return
array.program "f" {
  builtin.module @host {
    func.func @kernel0(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) {
      device.poll 128
      device.fence
      return
    }
  }
}
