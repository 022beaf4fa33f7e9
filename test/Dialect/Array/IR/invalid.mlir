// RUN: arrjit-opt %s --split-input-file --verify-diagnostics

array.program "f" {
  // expected-error @+1 {{has 'i0' where there are 0 indices}}
  %x = array.argument 0 span "i0"
}

// -----

array.program "f" {
  // expected-error @+1 {{has 'x0' where there are 0 indices}}
  %x = array.alloc "x0"
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  // expected-error @+1 {{has '4*i1' where there are 1 indices}}
  %a = array.read %x["4*i1"] : <f32 ["2"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{has 'i1' where there are 1 indices}}
  array.write %a, %x["i1"] : <f32 ["2"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{where the extents must be}}
  array.map ["3"] (%a) : (!array.of<f32 ["2"]>) -> () {
  ^bb0(%e: f32):
    kernel.yield
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs a body that takes an element of each input}}
  array.map ["2"] (%a) : (!array.of<f32 ["2"]>) -> () {
    kernel.yield
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{uses an index or a value from outside its body}}
  array.map ["2"] () : () -> () {
    %i = kernel.value "i1" : i64
    kernel.yield
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{must yield ('f32')}}
  %m = array.map ["2"] () : () -> !array.of<f32 ["2"]> {
    kernel.yield
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{cannot change the element type}}
  %v = array.view %a["i0"] : <f32 ["2"]> -> <i32 ["2"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs an expression for each axis}}
  %v = array.view %a[] : <f32 ["2"]> -> <f32 ["2"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs a condition for each input but the last}}
  %c = array.choose [] %a, %a : !array.of<f32 ["2"]>
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{has the misplaced axis 1}}
  %r = array.reduce %a over [1] from [0.0 : f32] : (!array.of<f32 ["2"]>) -> !array.of<f32 []> {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs a result of the same type for each input}}
  %r = array.reduce %a over [0] from [0.0 : f32] : (!array.of<f32 ["2"]>) -> !array.of<f64 []> {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{where the extents must be}}
  %r = array.reduce %a over [0] from [0.0 : f32] : (!array.of<f32 ["2"]>) -> !array.of<f32 ["2"]> {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs identities of types ('f32')}}
  %s = array.scan %a along 0 from [0] : (!array.of<f32 ["2"]>) -> !array.of<f32 ["2"]> {
  ^bb0(%p: f32, %q: f32, %inOrder: i1):
    kernel.yield %p : f32
  }
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["4*i0"] : <f32 ["2"]>
  // expected-error @+1 {{needs a combiner that takes}}
  %s = array.scan %a along 0 from [0.0 : f32] : (!array.of<f32 ["2"]>) -> !array.of<f32 ["2"]> {
    kernel.yield
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{has the unknown error kind 'oops'}}
  array.check "n0_0" else "oops" "text" []
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  // expected-error @+1 {{reads 1 to 8 bytes}}
  array.fetch %x["0"] bytes 16 into 0
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  // expected-error @+1 {{needs a stride for each extent}}
  array.result %x["0"] "<f4" shape ["2"] strides []
}

// -----

array.program "f" {
  // expected-error @+1 {{has a bad dtype}}
  array.host_result "<U3" ["1"]
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  %a = array.read %x["0"] : <f32 []>
  array.while "v0" {
    // expected-error @+1 {{uses an array from another block}}
    array.write %a, %x["4"] : <f32 []>
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{needs a variable for each value}}
  array.assign ["n0_0"] = ["1"]
}

// -----

array.program "f" {
  %x = array.alloc "8"
  // expected-error @+1 {{needs a reference for each source}}
  array.assign [] = [] bind (%x) to (%x)
}

// -----

array.program "f" {
  // expected-error @+1 {{passes a buffer that it does not have}}
  array.launch @host::@kernel0() {launch = #array.launch<parameters = [<kind = buffer>]>}
}

// -----

array.program "f" {
  // expected-error @+1 {{writes a buffer that it does not have}}
  array.launch @host::@kernel0() {launch = #array.launch<written = [0]>}
}

// -----

array.program "f" {
  // expected-error @+1 {{has 'i0' where there are 0 indices}}
  array.launch @host::@kernel0() {launch = #array.launch<units = "i0">}
}

// -----

array.program "f" {
  // expected-error @+1 {{names the unknown function @host::@kernel0}}
  array.launch @host::@kernel0() {launch = #array.launch<>}
}

// -----

array.program "f" {
  %table = array.alloc "16"
  // expected-error @+1 {{has the unknown error kind 'oops'}}
  array.check_faults %table {faults = #array.faults<messages = [<kind = "oops">]>}
}

// -----

array.program "f" {
  %x = array.argument 0 span "8"
  // expected-error @+1 {{cannot release an argument}}
  array.release %x
}

// -----

// expected-error @+1 {{'metal' is not one of cpu, cuda, opencl}}
#target = #array.target<driver = metal>

// -----

// expected-error @+1 {{<U3}}
#signature = #array.signature<arguments = [<dtype = "<U3">]>
