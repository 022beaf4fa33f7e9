// No barrier may stand under a condition that differs within a group.
// Indentation shows the nesting: a kernel's own ops have eight spaces.
//
// RUN: arrjit-opt %s %{opencl} --codegen-configure --codegen-emit-kernels \
// RUN:   | FileCheck %s --strict-whitespace --implicit-check-not=gpu.barrier

#rows = #kernel.schedule<skeleton = row, threads = 32, block = 128>
#parts = #kernel.schedule<skeleton = row, threads = 16, block = 128>
#tiles = #kernel.schedule<skeleton = tiled, width = 4, block = 256>
#strided = #kernel.schedule<skeleton = tiled, width = 4, block = 256, grid_stride>
#lanes = #kernel.loop<lanes>
#part = #kernel.loop<lanes, part_length = "4096", whole_length = "n0_0">

// Four rows share a group, so some threads have no row, and most lie past the
// row's end. They all reach the barriers.
// CHECK-LABEL: "rows"
// CHECK-COUNT-2: {{^        gpu.barrier}}
array.program "rows" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #rows} {
    %sum = kernel.loop ["i1"] below ["n0_1"] from [0 : i32] -> i32 attributes {config = #lanes} {
      %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : i32
      kernel.yield %a : i32
    } combine {
    ^bb0(%p: i32, %q: i32, %inOrder: i1):
      %r = arith.addi %p, %q : i32
      kernel.yield %r : i32
    }
    kernel.store %sum, %out["4*i0"] : i32
  }
}

// The parts of a split scan differ in length, but the loop around the barriers
// has constant bounds.
// CHECK-LABEL: "scan"
// CHECK: {{^        %[0-9]+ = scf.for %[a-z0-9]+ = %c0_i64 to %c4096_i64 step}}
// CHECK-NOT: {{^        [^ ]}}
// CHECK: {{^          gpu.barrier}}
// CHECK-NOT: {{^        [^ ]}}
// CHECK: {{^          gpu.barrier}}
array.program "scan" {
  %x = array.argument 0 span "4*n0_0"
  kernel.grid ["i0"] below ["div(n0_0 + 4095, 4096)"] attributes {schedule = #parts} {
    kernel.loop ["i1"] below ["min(4096, n0_0 - 4096*i0)"] attributes {config = #part} {
      %a = kernel.load %x["16384*i0 + 4*i1"] : i32
      %s = kernel.scan %a from [0 : i32] : i32 -> i32 combine {
      ^bb0(%p: i32, %q: i32, %inOrder: i1):
        %r = arith.addi %p, %q : i32
        kernel.yield %r : i32
      }
      kernel.store %s, %x["16384*i0 + 4*i1"] : i32
      kernel.yield
    }
  }
}

// A tile that hangs over the edge.
// CHECK-LABEL: "tiles"
// CHECK: {{^        gpu.barrier}}
array.program "tiles" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_1", "n0_0"] attributes {schedule = #tiles} {
    %a = kernel.load %x["4*i0 + 4*n0_1*i1"] : f32
    kernel.store %a, %out["4*n0_0*i0 + 4*i1"] : f32
  }
}

// A group's next tile must not overwrite what other threads still read.
// CHECK-LABEL: "grid_stride"
// CHECK: gpu.grid_dim
// CHECK: {{^        scf.for}}
// CHECK-COUNT-2: {{^          gpu.barrier}}
// CHECK-NEXT: {{^        [^ ]$}}
array.program "grid_stride" {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_1", "n0_0"] attributes {schedule = #strided} {
    %a = kernel.load %x["4*i0 + 4*n0_1*i1"] : f32
    kernel.store %a, %out["4*n0_0*i0 + 4*i1"] : f32
  }
}
