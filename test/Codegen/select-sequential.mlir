// RUN: arrjit-opt %s %{avx2} --codegen-select-schedule | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: arrjit-opt %s %{cuda} --codegen-select-schedule | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: arrjit-opt %s %{cuda} --codegen-select-schedule --codegen-configure --codegen-emit-kernels \
// RUN:   | FileCheck %s --check-prefix=EMIT

#sample = #array.sample<leaves = ["n0_0" = "200000", "n0_1" = "4000"]>

// The counter is the same in all lanes, so they are dense. A GPU's few threads come in small
// groups, and each starts a round of steps with all of its loads.
// CHECK-LABEL: "columns"
// CPU: #kernel.schedule<width = 16>
// GPU: #kernel.schedule<skeleton = block_strided, steps = 16, block = 32>
// EMIT-LABEL: "columns"
// EMIT-COUNT-16: device.load invariant
// EMIT-NOT: device.load
// EMIT-COUNT-16: device.store
array.program "columns" attributes {sample = #sample} {
  %x = array.argument 0 span "8*n0_0*n0_1"
  %y = array.alloc "8*n0_0*n0_1"
  kernel.grid ["i0"] below ["n0_1"] {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %n = kernel.value "n0_0" : i64
    %r = scf.for %t = %zero to %n step %one iter_args(%k = %one) -> i64 : i64 {
      %a = kernel.load %x["8*n0_1*x0 + 8*i0"](%t) : i64
      %next = arith.xori %k, %a : i64
      kernel.store %next, %y["8*n0_1*x0 + 8*i0"](%t) : i64
      scf.yield %next : i64
    }
  }
}

// A CPU's lanes would do little but gather.
// CHECK-LABEL: "chains"
// CPU: #kernel.schedule<>
array.program "chains" attributes {sample = #sample} {
  %x = array.argument 0 span "8*n0_0*n0_1"
  %y = array.alloc "8*n0_1"
  kernel.grid ["i0"] below ["n0_1"] {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %n = kernel.value "i0" : i64
    %r = scf.for %t = %zero to %n step %one iter_args(%k = %n) -> i64 : i64 {
      %next = kernel.load %x["8*x0"](%k) : i64
      scf.yield %next : i64
    }
    kernel.store %r, %y["8*i0"] : i64
  }
}

// However long it is, it is neither split nor shared by lanes.
// CHECK-LABEL: "ordered"
// CHECK-NEXT: array.argument
// CHECK-NEXT: array.alloc
// CPU-NEXT: kernel.grid [] below [] attributes {schedule = #kernel.schedule<>}
// GPU-NEXT: kernel.grid [] below [] {{.*}}block_strided, steps = 16, block = 1>
// CHECK-NOT: lanes
array.program "ordered" attributes {sample = #sample} {
  %x = array.argument 0 span "8*n0_0"
  %y = array.alloc "8"
  kernel.grid [] below [] {
    %seed = arith.constant 1.0 : f64
    %sum = kernel.loop ["i0"] below ["n0_0"] after %seed : f64 from [0.0 : f64] -> f64 {
      %a = kernel.load %x["8*i0"] : f64
      kernel.yield %a : f64
    } combine {
    ^bb0(%p: f64, %q: f64, %inOrder: i1):
      %r = arith.addf %p, %q : f64
      kernel.yield %r : f64
    }
    kernel.store %sum, %y["0"] : f64
  }
}

// In scalar code, the load after a check is copied to each of its sides.
// CHECK-LABEL: "checked"
// CPU:      scf.if %[[BAD:.*]] -> (i64) {
// CPU:        kernel.load
// CPU:      } else {
// CPU-NEXT:   scf.if %[[BAD]] {
// CPU:        kernel.load
array.program "checked" attributes {sample = #sample} {
  %x = array.argument 0 span "8*n0_0*n0_1"
  %record = array.alloc "8" zeroed
  kernel.grid ["i0"] below ["n0_1"] {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %n = kernel.value "i0" : i64
    %r = scf.for %t = %zero to %n step %one iter_args(%k = %n) -> i64 : i64 {
      %bad = arith.cmpi slt, %k, %zero : i64
      scf.if %bad {
        kernel.report %record rank %n ()
      }
      %place = arith.select %bad, %zero, %k : i64
      %next = kernel.load %x["8*x0"](%place) : i64
      scf.yield %next : i64
    }
  }
}
