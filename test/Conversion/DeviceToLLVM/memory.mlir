// RUN: arrjit-opt %s --convert-device-to-llvm | FileCheck %s

!global = !device.ptr<global>
!floats = vector<4xf32>

array.program "f" {
  builtin.module @host {
    // CHECK: llvm.mlir.global internal @local0() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<32 x f32>
    // CHECK-LABEL: llvm.func @addresses(%arg0: !llvm.ptr<1>, %arg1: i32)
    func.func @addresses(%p: !global, %i: i32) {
      // CHECK: llvm.alloca %{{.*}} x i8 {alignment = 64 : i64}
      %stack = device.stack i8, 256 align 64 : !device.ptr<generic>
      // CHECK: %[[TILE:.*]] = llvm.mlir.addressof @local0
      %tile = device.local : !device.array<f32, 32>
      // CHECK: llvm.getelementptr %[[TILE]][0, %arg1] : {{.*}}, !llvm.array<32 x f32>
      %element = device.element %tile, %i : (!device.array<f32, 32>, i32) -> !device.ptr<local>
      // CHECK: llvm.getelementptr %arg0[%arg1] : {{.*}}, i8
      %further = device.offset %p, %i : (!global, i32) -> !global
      // CHECK: llvm.ptrtoint %arg0
      %bits = device.address %p : (!global) -> i64
      return
    }

    // CHECK-LABEL: llvm.func @kinds
    func.func @kinds(%p: !global) {
      // CHECK: llvm.load %arg0 invariant {alignment = 4 : i64}
      %a = device.load invariant %p align 4 : !global -> i32
      // CHECK: llvm.load volatile %arg0
      %b = device.load volatile %p align 4 : !global -> i32
      // CHECK: llvm.load %arg0 atomic acquire
      %c = device.load ordered %p align 4 : !global -> i32
      // CHECK: llvm.store %{{.*}}, %arg0 {alignment = 1 : i64}
      device.store plain %a, %p align 1 : i32, !global
      // CHECK: llvm.store %{{.*}}, %arg0 {alignment = 4 : i64, nontemporal}
      device.store nontemporal %a, %p align 4 : i32, !global
      // CHECK: llvm.store %{{.*}}, %arg0 atomic release
      device.store ordered %a, %p align 4 : i32, !global
      return
    }

    // CHECK-LABEL: llvm.func @masks
    func.func @masks(%p: !global, %mask: vector<4xi1>, %offsets: vector<4xi32>, %x: !floats) {
      // CHECK: llvm.intr.masked.load %arg0, %arg1, %arg3 {alignment = 1
      %y = device.masked_load %p, %mask, %x : (!global, vector<4xi1>, !floats) -> !floats
      // CHECK: llvm.intr.masked.store %arg3, %arg0, %arg1 {alignment = 1
      device.masked_store %x, %p, %mask : (!floats, !global, vector<4xi1>) -> ()
      // CHECK: %[[PLACES:.*]] = llvm.getelementptr %arg0[%arg2] : {{.*}} -> vector<4x!llvm.ptr<1>>, i8
      // CHECK: llvm.intr.masked.gather %[[PLACES]], %arg1, %arg3 {alignment = 1
      %z = device.gather %p, %offsets, %mask, %x : (!global, vector<4xi32>, vector<4xi1>, !floats) -> !floats
      // CHECK: llvm.intr.masked.scatter %arg3, %{{.*}}, %arg1 {alignment = 1
      device.scatter %x, %p, %offsets, %mask : (!floats, !global, vector<4xi32>, vector<4xi1>) -> ()
      return
    }

    // CHECK-LABEL: llvm.func @atomics
    func.func @atomics(%p: !global, %n: i32, %x: f64) {
      // CHECK: llvm.atomicrmw add %arg0, %arg1 monotonic
      %a = device.atomic add %p, %n : (!global, i32) -> i32
      // CHECK: llvm.atomicrmw fadd %arg0, %arg2 monotonic
      %b = device.atomic add %p, %x : (!global, f64) -> f64
      // CHECK: llvm.atomicrmw umax %arg0, %arg1 monotonic
      %c = device.atomic umax %p, %n : (!global, i32) -> i32
      // CHECK: %[[PAIR:.*]] = llvm.cmpxchg %arg0, %arg1, %{{.*}} monotonic monotonic
      // CHECK: llvm.extractvalue %[[PAIR]][0]
      %d = device.compare_exchange %p, %n, %a : (!global, i32, i32) -> i32
      // CHECK: llvm.fence seq_cst
      device.fence
      return
    }

    // CHECK-LABEL: llvm.func @ranges
    func.func @ranges(%to: !global, %from: !global, %n: i64) {
      // CHECK: "llvm.intr.prefetch"(%arg1)
      device.prefetch %from : (!global) -> ()
      // CHECK: "llvm.intr.memcpy"(%arg0, %arg1, %arg2)
      device.copy %to, %from, %n : (!global, !global, i64) -> ()
      return
    }
  }
}
