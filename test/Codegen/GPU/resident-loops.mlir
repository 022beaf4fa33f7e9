// RUN: arrjit-opt %s --attach-target=driver=cuda --codegen-select-schedule --codegen-configure \
// RUN:   --mlir-print-local-scope | FileCheck %s
// RUN: arrjit-opt %s --attach-target=driver=cuda --codegen-select-schedule --codegen-configure \
// RUN:   --codegen-emit-kernels | FileCheck %s --check-prefix=STEPS

// A barrier stands only before a step that depends on one since the last. A sum
// of several axes is shared by the whole group, and a number lies in local
// memory.
// CHECK-LABEL: "barriers"
// CHECK: array.alloc "4" {local}
// CHECK: kernel.grid ["i0"] below ["1000"] attributes {barrier,
// CHECK: kernel.grid ["i0"] below ["1000"] attributes {config
// CHECK: kernel.grid [] below [] attributes {barrier, {{.*}}skeleton = row, threads = 256
// CHECK-NEXT: kernel.loop ["i2"] below ["900"]
// CHECK: array.fetch {{.*}}barrier

// A loop that is not bounded is launched until it has not been suspended.
// STEPS-LABEL: "barriers"
// STEPS: array.while "eq(
// STEPS-NEXT: array.launch @device
// STEPS-NEXT: array.fetch
array.program "barriers" {
  %a = array.alloc "4000"
  %b = array.alloc "4000"
  array.assign ["v0"] = ["1"]
  array.while "v0" outlined attributes {group_size = 256 : i32} {
    %total = array.alloc "4"
    kernel.grid ["i0"] below ["1000"] {
      %x = kernel.value "v0" : i32
      kernel.store %x, %a["4*i0"] : i32
    }
    kernel.grid ["i0"] below ["1000"] {
      %x = kernel.value "i0" : i32
      kernel.store %x, %b["4*i0"] : i32
    }
    kernel.grid [] below [] {
      %sum = kernel.loop ["i0", "i1"] below ["30", "30"] from [0 : i32] -> i32 {
        %x = kernel.load %a["128*i0 + 4*i1"] : i32
        kernel.yield %x : i32
      } combine {
      ^bb0(%p: i32, %q: i32, %inOrder: i1):
        %r = arith.addi %p, %q : i32
        kernel.yield %r : i32
      }
      kernel.store %sum, %total["0"] : i32
    }
    array.fetch %total["0"] bytes 4 into 1
    kernel.grid [] below [] {
      %x = kernel.load %a["0"] : i32
      kernel.store %x, %b["0"] : i32
    }
    array.assign ["v0"] = ["v1"]
  }
}

// The host follows a bounded loop that reads no data, and so need not wait.
// STEPS-LABEL: "shadow"
// STEPS: array.launch @device
// STEPS-NEXT: array.while "lt(v0, 9)"
// STEPS-NEXT: array.assign ["v1", "v0"] = ["v0 + v1", "v0 + 1"]
// STEPS-NEXT: }
// STEPS-NEXT: array.host_result
array.program "shadow" {
  %a = array.alloc "4"
  array.assign ["v1", "v0"] = ["0", "0"]
  array.while "lt(v0, 9)" outlined bounded {
    kernel.grid [] below [] {
      %x = kernel.value "v1" : i32
      kernel.store %x, %a["0"] : i32
    }
    array.assign ["v1", "v0"] = ["v1 + v0", "v0 + 1"]
  }
  array.host_result "<i8" ["v1"]
}
