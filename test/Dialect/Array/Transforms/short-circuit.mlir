// DEFINE: %{run} = arrjit-opt --array-short-circuit
// RUN: sed 's/LENGTH/9000000/; s/COMBINE/ori/' %s | %{run} | FileCheck %s
// RUN: sed 's/LENGTH/9000/; s/COMBINE/ori/' %s | %{run} | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/LENGTH/9000000/; s/COMBINE/xori/' %s | %{run} | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: array.while

// CHECK: array.while
// CHECK: kernel.loop ["i0"] below ["min({{.*}})"]
// CHECK-NEXT: kernel.load %{{.*}}["v0 + i0"]
// CHECK: array.fetch
// CHECK-NEXT: array.assign ["v0", "v1"] = ["4*v0 + 16384", "v2"]
// CHECK: %[[RESULT:.*]] = kernel.value "v1" : i1
// CHECK-NEXT: kernel.store %[[RESULT]]
array.program "any" attributes {sample = #array.sample<leaves = ["n0_0" = "LENGTH"]>} {
  %x = array.argument 0 span "n0_0"
  %out = array.alloc "1"
  kernel.grid [] below [] {
    %found = kernel.loop ["i0"] below ["n0_0"] from [false] -> i1 {
      %a = kernel.load %x["i0"] : i1
      kernel.yield %a : i1
    } combine {
    ^bb0(%p: i1, %q: i1, %inOrder: i1):
      %r = arith.COMBINE %p, %q : i1
      kernel.yield %r : i1
    }
    kernel.store %found, %out["0"] : i1
  }
}
