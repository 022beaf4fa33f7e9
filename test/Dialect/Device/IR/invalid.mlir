// RUN: arrjit-opt %s --split-input-file --verify-diagnostics

// expected-error @+2 {{to be one of: generic, global, local}}
// expected-error @+1 {{failed to parse Device_PointerType parameter 'space'}}
func.func private @f(!device.ptr<constant>)

// -----

func.func @f(%p: !device.ptr<global>) {
  // expected-error @+1 {{following enum values for attribute 'kind'}}
  %x = device.load cached %p align 4 : !device.ptr<global> -> f32
  return
}

// -----

func.func @f(%p: !device.ptr<global>, %i: i32) {
  // expected-error @+1 {{all of {pointer, result} have same type}}
  %q = device.offset %p, %i : (!device.ptr<global>, i32) -> !device.ptr<local>
  return
}

// -----

func.func @f(%p: !device.ptr<global>, %x: vector<4xi32>) {
  // expected-error @+1 {{operand #2 must be vector of 1-bit signless integer values}}
  device.masked_store %x, %p, %x : (vector<4xi32>, !device.ptr<global>, vector<4xi32>) -> ()
  return
}

// -----

func.func @f(%p: !device.ptr<local>, %i: i32) {
  // expected-error @+1 {{operand #0 must be an array in a group's local memory}}
  %q = device.element %p, %i : (!device.ptr<local>, i32) -> !device.ptr<local>
  return
}
