// RUN: arrjit-opt %s --split-input-file --verify-diagnostics

array.program "f" {
  // expected-error @+1 {{needs distinct variables, but has 'n0_0'}}
  array.for "n0_0" from "0" to "9" step 1 {
    array.next []
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{needs distinct variables, but has 'v0'}}
  array.for "v0" from "0" to "9" step 1 carry("v0" = "1") {
    array.next ["1"]
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{has 'i0' where there are 0 indices}}
  array.for "v0" from "0" to "i0" step 1 {
    array.next []
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{attribute 'step' failed to satisfy constraint}}
  array.for "v0" from "0" to "9" step 0 {
    array.next []
  }
}

// -----

array.program "f" {
  %a = array.alloc "8"
  // expected-error @+1 {{needs distinct references to carry buffers}}
  array.for "v0" from "0" to "9" step 1 carry(%a = %a) {
    array.next [] (%a)
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{must end with an 'array.next' of all that it carries}}
  array.for "v0" from "0" to "9" step 1 carry("v1" = "0") {
    array.next []
  }
}

// -----

array.program "f" {
  %a = array.alloc "8"
  %u = array.reference span "8" address "0"
  // expected-error @+1 {{must end with an 'array.next' of all that it carries}}
  array.for "v0" from "0" to "9" step 1 carry(%u = %a) {
    array.next []
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{has a bound that changes with 'v1'}}
  array.for "v0" from "0" to "v1" step 1 carry("v1" = "9") {
    array.next ["v1 - 1"]
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{needs an initial value for all that it carries}}
  "array.for"() <{induction = #kernel<expr "v0">, lower = #kernel<expr "0">, upper = #kernel<expr "9">,
                  step = 1, variables = #kernel<exprs ["v1"]>, initial_values = #kernel<exprs []>}> ({
    array.next ["1"]
  }) : () -> ()
}

// -----

array.program "f" {
  array.for "v0" from "0" to "9" step 1 {
    // expected-error @+1 {{sets 'v0', which belongs to a loop around it}}
    array.assign ["v0"] = ["8"]
    array.next []
  }
}

// -----

array.program "f" {
  %a = array.alloc "8"
  %u = array.reference span "8" address "0"
  array.for "v0" from "0" to "9" step 1 carry(%u = %a) {
    // expected-error @+1 {{sets a reference that belongs to a loop around it}}
    array.assign [] = [] bind (%u) to (%a)
    array.next [] (%u)
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "72"
  %e = array.read %x["0"] : <f64 []>
  array.for "v0" from "0" to "9" step 1 {
    // expected-error @+1 {{uses an array from another block}}
    array.write %e, %x["8"] : <f64 []>
    array.next []
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{expects parent op 'array.for'}}
  array.next []
}

// -----

#line = #kernel.layout<shape = ["9"], offset = "8*i0">
array.program "f" {
  %x = array.argument 0 span "72"
  // expected-error @+1 {{has subscripts that give another offset, '8*i0 + 8'}}
  %e = array.read %x["8*i0"] at ["i0 + 1"] in #line : <f64 ["8"]>
}

// -----

#line = #kernel.layout<shape = ["9"], offset = "8*i0">
array.program "f" {
  %x = array.argument 0 span "72"
  // expected-error @+1 {{needs a subscript for each axis of its layout}}
  array.fetch %x["0"] at ["0", "0"] in #line bytes 8 into 0
}

// -----

#line = #kernel.layout<shape = ["9"], offset = "8*i0">
array.program "f" {
  %x = array.argument 0 span "72"
  // expected-error @+1 {{needs subscripts and a layout together}}
  %e = array.read %x["0"] {layout = #line} : <f64 []>
}

// -----

array.program "f" {
  %x = array.argument 0 span "72"
  // expected-error @+1 {{has 'i1' where there are 1 indices}}
  %e = array.read %x["0"] at ["i1"] in <shape = ["9"]> : <f64 ["9"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "72"
  array.map [] () : () -> () {
    // expected-error @+1 {{names an operand that it does not have}}
    %e = kernel.load %x["0"] at ["x0"] in <shape = ["9"]> : f64
    kernel.yield
  }
}

// -----

// expected-error @+1 {{a layout's offset may use only its own axes}}
#bad = #kernel.layout<shape = ["9"], offset = "8*i1">

// -----

// expected-error @+1 {{a layout has an extent that the host cannot compute}}
#bad = #kernel.layout<shape = ["i0"]>
