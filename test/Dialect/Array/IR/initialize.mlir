// RUN: arrjit-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: array.initialize %0 with "\01\00\FF\00"
array.program "data" {
  %t = array.alloc "4"
  array.initialize %t with "\01\00\ff\00"
}

// -----

array.program "too much" {
  %t = array.alloc "2"
  // expected-error @+1 {{must follow an allocation of its contents' size}}
  array.initialize %t with "four"
}

// -----

array.program "an argument" {
  %x = array.argument 0 span "4"
  // expected-error @+1 {{must follow an allocation of its contents' size}}
  array.initialize %x with "four"
}
