// RUN: arrjit-opt %s --kernel-check-types --split-input-file --verify-diagnostics

#target = #array.target<driver = opencl, format = spirv, float64 = false>

// The error names what computes in float64, and not the conversion before it.
array.program "widens" attributes {target = #target} {
  %x = array.argument 0 span "4"
  kernel.grid [] below [] {
    %a = kernel.load %x["0"] : f32
    %wide = arith.extf %a : f32 to f64
    // expected-error @+1 {{a multiplication here needs float64, which this device lacks}}
    %square = arith.mulf %wide, %wide : f64
  }
}

// -----

#target = #array.target<driver = opencl, format = spirv, float64 = false>

array.program "loads" attributes {target = #target} {
  %x = array.argument 0 span "8"
  kernel.grid [] below [] {
    // expected-error @+1 {{a float64 array here needs float64}}
    %a = kernel.load %x["0"] : f64
  }
}

// -----

#target = #array.target<driver = opencl, format = spirv, float64 = false>

// The CPU runs this kernel.
array.program "host_call" attributes {target = #target} {
  kernel.grid [] below [] {
    %now = kernel.call "now"() as "double" {host} : () -> f64
  }
}
