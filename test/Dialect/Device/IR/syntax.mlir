// RUN: arrjit-opt %s | arrjit-opt | FileCheck %s

!global = !device.ptr<global>
!generic = !device.ptr<generic>
!floats = vector<4xf32>

// CHECK-LABEL: @addresses
func.func @addresses(%p: !global, %i: i32) {
  // CHECK: device.stack i8, 256 align 64 : !device.ptr<generic>
  %stack = device.stack i8, 256 align 64 : !generic
  // CHECK: %[[TILE:.*]] = device.local : !device.array<f32, 32>
  %tile = device.local : !device.array<f32, 32>
  // CHECK: device.element %[[TILE]], %arg1 : (!device.array<f32, 32>, i32) -> !device.ptr<local>
  %element = device.element %tile, %i : (!device.array<f32, 32>, i32) -> !device.ptr<local>
  // CHECK: device.offset %arg0, %arg1 : (!device.ptr<global>, i32) -> !device.ptr<global>
  %further = device.offset %p, %i : (!global, i32) -> !global
  // CHECK: device.address %arg0 : (!device.ptr<global>) -> i64
  %bits = device.address %p : (!global) -> i64
  return
}

// CHECK-LABEL: @accesses
func.func @accesses(%p: !global, %mask: vector<4xi1>, %offsets: vector<4xi32>, %n: i64) {
  // CHECK: %[[X:.*]] = device.load invariant %arg0 align 16 : !device.ptr<global> -> vector<4xf32>
  %x = device.load invariant %p align 16 : !global -> !floats
  // CHECK: device.store nontemporal %[[X]], %arg0 align 16 : vector<4xf32>, !device.ptr<global>
  device.store nontemporal %x, %p align 16 : !floats, !global
  // CHECK: device.masked_load %arg0, %arg1, %[[X]]
  %y = device.masked_load %p, %mask, %x : (!global, vector<4xi1>, !floats) -> !floats
  // CHECK: device.masked_store %[[X]], %arg0, %arg1
  device.masked_store %x, %p, %mask : (!floats, !global, vector<4xi1>) -> ()
  // CHECK: device.gather %arg0, %arg2, %arg1, %[[X]]
  %z = device.gather %p, %offsets, %mask, %x : (!global, vector<4xi32>, vector<4xi1>, !floats) -> !floats
  // CHECK: device.scatter %[[X]], %arg0, %arg2, %arg1
  device.scatter %x, %p, %offsets, %mask : (!floats, !global, vector<4xi32>, vector<4xi1>) -> ()
  // CHECK: device.copy %arg0, %arg0, %arg3
  device.copy %p, %p, %n : (!global, !global, i64) -> ()
  // CHECK: device.prefetch %arg0
  device.prefetch %p : (!global) -> ()
  // CHECK: device.atomic umax %arg0, %arg3 : (!device.ptr<global>, i64) -> i64
  %old = device.atomic umax %p, %n : (!global, i64) -> i64
  // CHECK: device.compare_exchange %arg0, %arg3, %arg3
  %seen = device.compare_exchange %p, %n, %n : (!global, i64, i64) -> i64
  // CHECK: device.fence
  device.fence
  return
}

// CHECK-LABEL: @calls
func.func @calls(%x: !floats, %mask: vector<4xi1>, %n: i64, %p: !generic) {
  // CHECK: device.intrinsic byte_swap %arg2 : (i64) -> i64
  %swapped = device.intrinsic byte_swap %n : (i64) -> i64
  // CHECK: device.math "exp"(%arg0) : (vector<4xf32>) -> vector<4xf32>
  %e = device.math "exp"(%x) : (!floats) -> !floats
  // CHECK: device.call "j0f"(%arg0) as "float; float" where %arg1 : vector<4xi1> : (vector<4xf32>)
  %j = device.call "j0f"(%x) as "float; float" where %mask : vector<4xi1> : (!floats) -> !floats
  // CHECK: device.evaluate %arg2, %arg2, %arg2
  %value = device.evaluate %n, %n, %n : (i64, i64, i64) -> i64
  // CHECK: device.launch @kernel0(%arg3 : !device.ptr<generic>) units %arg2 grain %arg2
  %stopped = device.launch @kernel0(%p : !generic) units %n grain %n
  // CHECK: device.launch units %arg2 grain %arg2
  %asked = device.launch units %n grain %n
  // CHECK: device.poll 128
  device.poll 128
  // CHECK: device.yield_thread
  device.yield_thread
  return
}

// CHECK-LABEL: @matrices
func.func @matrices(%to: !device.ptr<local>, %from: !global, %read: i32, %sum: f32) {
  // CHECK: device.local dynamic : !device.array<i8, 65536>
  %array = device.local dynamic : !device.array<i8, 65536>
  // CHECK: device.async_copy 16 %arg0, %arg1, %arg2
  device.async_copy 16 %to, %from, %read : (!device.ptr<local>, !global, i32) -> ()
  // CHECK: device.commit_copies
  device.commit_copies
  // CHECK: device.wait_for_copies 1
  device.wait_for_copies 1
  // CHECK: device.matrix_load transposed %arg0
  %words:2 = device.matrix_load transposed %to : (!device.ptr<local>) -> (i32, i32)
  // CHECK: device.product_fence
  device.product_fence
  // CHECK: device.start_product "float16" %arg0, %arg0, %arg3 {transposed_right}
  %started = device.start_product "float16" %to, %to, %sum {transposed_right}
      : (!device.ptr<local>, !device.ptr<local>, f32) -> f32
  // CHECK: device.wait_for_products 0
  %done = device.wait_for_products 0 (%started) : (f32) -> f32
  return
}
