// RUN: arrjit-opt %s --codegen-emit-kernels --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

// A CPU's kernel takes its parameters' address and a range of units.
// CHECK-LABEL: "cpu"
// CHECK-DAG: %[[X:.*]] = array.argument
// CHECK-DAG: %[[OUT:.*]] = array.alloc
// CHECK: array.launch @host::@kernel0(%[[X]], %[[OUT]])
// CHECK-SAME: written = [1], units = "div(n0_0 + 3, 4)"
// CHECK-SAME: summary = "map width=4", bytes_moved = "8*n0_0"
// CHECK-NOT: kernel.grid
// CHECK: func.func @kernel0(%{{.*}}: !device.ptr<generic>, %{{.*}}: i64, %{{.*}}: i64) attributes {device.kernel}
array.program "cpu" {
  %x = array.argument 0 span "4*n0_0"
  %out = array.alloc "4*n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #kernel.schedule<width = 4>} {
    %a = kernel.load %x["4*i0"] : f32
    kernel.store %a, %out["4*i0"] : f32
  }
}

// -----

#target = #array.target<driver = opencl, format = spirv, buffer_offsets>
#schedule = #kernel.schedule<skeleton = block_strided, block = 64, min_blocks = 2>

// A GPU's takes them as arguments, here with an offset for each buffer.
// CHECK-LABEL: "gpu"
// CHECK: array.launch @device::@kernel0
// CHECK-SAME: <kind = buffer>, <kind = buffer_offset>]
// CHECK-SAME: units = "div(n0_0 + 63, 64)", block = 64
// CHECK: gpu.func @kernel0(%{{.*}}: i64, %{{.*}}: !device.ptr<global>, %{{.*}}: i64) kernel
// CHECK-SAME: device.min_blocks = 2 : i32, known_block_size = array<i32: 64, 1, 1>
array.program "gpu" attributes {target = #target} {
  %out = array.alloc "n0_0"
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #schedule} {
    %i = kernel.value "i0" : i8
    kernel.store %i, %out["i0"] : i8
  }
}

// -----

// CHECK-LABEL: "host_call"
// CHECK: array.launch @host::@kernel0() {{.*}}summary = "note"
// CHECK: module @host
// CHECK: device.call "note"
array.program "host_call" attributes {target = #array.target<driver = cuda, format = ptx>} {
  kernel.grid [] below [] attributes {schedule = #kernel.schedule<skeleton = scalar>} {
    kernel.call "note"() as "void" {once, host} : () -> ()
  }
}

// -----

// An outlined loop is one launch. The host then learns whether a check failed,
// and fetches the counter that it uses.
// CHECK-LABEL: "outlined"
// CHECK: %[[STATE:.*]] = array.alloc "32" zeroed
// CHECK-NEXT: array.launch @host::@kernel1
// CHECK-NEXT: array.fetch %[[STATE]]["0"]
// CHECK-NEXT: array.if
// CHECK-NEXT: array.fetch %[[STATE]]["8"] bytes 8 into [[FAILED:[0-9]+]]
// CHECK-NEXT: array.fetch %[[STATE]]["16"] bytes 8 into [[DETAIL:[0-9]+]]
// CHECK-NEXT: array.check "eq(0, eq(1, v[[FAILED]]))" else "index" "{} is too far" ["v[[DETAIL]]"]
// CHECK: array.fetch %[[STATE]]["24"] bytes 8 into 0
// CHECK-NEXT: array.host_result
// CHECK: func.func private @kernel0({{.*}}device.inline
// CHECK: func.func private @kernel1.loop({{.*}}device.outlined_loop
// CHECK: call @kernel0
// CHECK: func.func @kernel1({{.*}}device.kernel
array.program "outlined" {
  %x = array.argument 0 span "n0_0"
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, scalar(1, 0))" outlined {
    array.check "lt(v0, n0_0)" else "index" "{} is too far" ["v0"]
    kernel.grid [] below [] attributes {schedule = #kernel.schedule<>} {
      %i = kernel.value "v0" : i8
      kernel.store %i, %x["v0"] : i8
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
  array.host_result "<i8" ["v0"]
}

// -----

#target = #array.target<driver = cuda, format = ptx, max_parameter_bytes = 8>

array.program "f" attributes {target = #target} {
  %out = array.alloc "n0_0"
  // expected-error @+1 {{needs 16 bytes of kernel parameters, and the device takes 8}}
  kernel.grid ["i0"] below ["n0_0"] attributes {schedule = #kernel.schedule<skeleton = block_strided, block = 64>} {
    %i = kernel.value "i0" : i8
    kernel.store %i, %out["i0"] : i8
  }
}
