// RUN: arrjit-opt %s %{avx2} --codegen-select-schedule | FileCheck %s

#small = #array.sample<leaves = ["n0_0" = "10000"]>
#large = #array.sample<leaves = ["n0_0" = "16777216"]>
#narrow = #array.sample<leaves = ["n0_0" = "500", "n0_1" = "7"]>

// CHECK-LABEL: "small_result"
// CHECK: #kernel.schedule<width = 8>
array.program "small_result" attributes {sample = #small} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// It bypasses the cache, a whole line at a time.
// CHECK-LABEL: "large_result"
// CHECK: #kernel.schedule<width = 16, streaming>
array.program "large_result" attributes {sample = #large} {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// A gather would wait for streaming stores.
// CHECK-LABEL: "large_gather"
// CHECK: #kernel.schedule<width = 8>
array.program "large_gather" attributes {sample = #large} {
  %x = array.argument 0 span "400*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] {
    %a = kernel.load %x["400*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// CHECK-LABEL: "large_result_of_short_rows"
// CHECK: #kernel.schedule<width = 8, buffered>
array.program "large_result_of_short_rows" attributes {sample = #large} {
  %x = array.argument 0 span "148"
  %out = array.alloc "148*n0_0"
  kernel.grid ["i0", "i1"] below ["n0_0", "37"] {
    %a = kernel.load %x["4*i1"] : f32
    kernel.store %a, %out["148*i0 + 4*i1"] : f32
  }
}

// CHECK-LABEL: "vectors_fit_a_short_axis"
// CHECK: kernel.grid ["i0", "i1"] {{.*}}#kernel.schedule<width = 4>
array.program "vectors_fit_a_short_axis" attributes {sample = #narrow} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %x["4*n0_1*i0 + 4*i1"] : f32
  }
}

// Idle lanes would cost more than transposing the rows.
// CHECK-LABEL: "a_costly_short_axis_becomes_a_loop"
// CHECK: kernel.grid ["i0"] below ["n0_0"]
// CHECK-NEXT: kernel.loop ["i1"] below ["n0_1"] {
array.program "a_costly_short_axis_becomes_a_loop" attributes {sample = #narrow} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n0_1"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    %b = kernel.math "exp"(%a) : (f32) -> f32
    %c = kernel.math "sin"(%b) : (f32) -> f32
    kernel.store %c, %x["4*n0_1*i0 + 4*i1"] : f32
  }
}
