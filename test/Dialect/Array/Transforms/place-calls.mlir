// RUN: arrjit-opt %s --array-place-calls --split-input-file --verify-diagnostics | FileCheck %s

#options = #array.options<links_native_code, linked = [<name = "small", cost = 7>]>

// CHECK-LABEL: "cpu"
// CHECK: kernel.call "small"() as "void" {cost = 7 : i64} :
// CHECK: kernel.call "native"() as "void" {imported} :
array.program "cpu" attributes {options = #options} {
  kernel.grid [] below [] {
    kernel.call "small"() as "void" : () -> ()
    kernel.call "native"() as "void" : () -> ()
  }
}

// -----

#cuda = #array.target<driver = cuda, format = ptx>
#options = #array.options<links_native_code, linked = [<name = "small", cost = 7>, <name = "ptx">]>

// The host keeps what is linked only as native code, and what takes a context.
// CHECK-LABEL: "gpu"
// CHECK: kernel.call "ptx"() as "void" {imported} :
// CHECK: kernel.call "native"() as "void" {host, imported} :
// CHECK: kernel.call "small"() as "void; context data" {cost = 7 : i64, host} :
array.program "gpu" attributes {target = #cuda, options = #options} {
  kernel.grid [] below [] {
    kernel.call "ptx"() as "void" : () -> ()
    kernel.call "native"() as "void" : () -> ()
    kernel.call "small"() as "void; context data" : () -> ()
  }
}

// With nothing linked, a function stays an import of the GPU's code.
// CHECK-LABEL: "unlinked"
// CHECK: kernel.call "absent"() as "void" {imported} :
array.program "unlinked" attributes {target = #cuda} {
  kernel.grid [] below [] {
    kernel.call "absent"() as "void" : () -> ()
  }
}

// -----

#cuda = #array.target<driver = cuda, format = ptx>
#options = #array.options<host_calls = false, links_native_code>

array.program "f" attributes {target = #cuda, options = #options} {
  kernel.grid [] below [] {
    // expected-error @+1 {{host calls are turned off, but 'native' can only run on the host}}
    kernel.call "native"() as "void" : () -> ()
  }
}
