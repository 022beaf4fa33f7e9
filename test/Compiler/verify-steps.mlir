// RUN: arrjit-opt %s --split-input-file --verify-diagnostics --verify-array-stage

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{uses 'n5_7', but the signature has no argument 5}}
  %t = array.alloc "n5_7"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{uses 's0_1', but argument 0 has no axis 1}}
  %t = array.alloc "s0_1"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{uses 'n1_0', but argument 1 is not an array}}
  %t = array.alloc "n1_0"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{uses 'scalar(0, 0)', but argument 0 is not a scalar}}
  %t = array.alloc "scalar(0, 0)"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{uses 'scalar(1, 1)', but argument 1 has no word 1}}
  %t = array.alloc "scalar(1, 1)"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{the earlier argument must come first}}
  %t = array.alloc "overlap(0, 0)"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{numbers must be below 524288}}
  %t = array.alloc "v4294967296"
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{applies 'pow' to an index or an operand}}
  %a = array.read %t["pow(2, i0)"] : <i8 ["3"]>
}

// -----

array.program "f" {
  // expected-error @+1 {{uses 'v0', which is not set here}}
  %t = array.alloc "v0"
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.if "1" {
    array.fetch %t["0"] bytes 8 into 0
  } else {
  }
  // expected-error @+1 {{uses 'v0', which is not set here}}
  %u = array.alloc "v0"
}

// -----

array.program "f" {
  array.for "v0" from "0" to "9" step 1 {
    array.next []
  }
  // expected-error @+1 {{uses 'v0', which is not set here}}
  %t = array.alloc "v0"
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.fetch %t["0"] bytes 8 into 0
  // expected-error @+1 {{sets 'v0' again, as only the end of its loop may}}
  array.fetch %t["0"] bytes 8 into 0
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.fetch %t["0"] bytes 8 into 0
  array.while "v0" {
    // expected-error @+1 {{sets 'v0' again, as only the end of its loop may}}
    array.assign ["v0"] = ["v0 - 1"]
  }
}

// -----

array.program "f" {
  // expected-error @+1 {{must stand just before an 'array.while', or last in one or in a branch}}
  array.assign ["v0"] = ["1"]
}

// -----

array.program "f" {
  %u = array.reference span "8" address "0"
  // expected-error @+1 {{uses a reference that is not set here}}
  %a = array.read %u["0"] : <i8 []>
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  // expected-error @+1 {{names argument 1, which the signature does not have as an array}}
  %k = array.argument 1 span "8"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  %x = array.argument 0 span "4"
  // expected-error @+1 {{names argument 0 again}}
  %y = array.argument 0 span "4"
}

// -----

array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>} {
  %u = array.reference span "8" address "0"
  // expected-error @+1 {{must stand in the program's own block, before any reference}}
  %x = array.argument 0 span "4"
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{gives an array of i7, which element code lacks}}
  %a = array.read %t["0"] : <i7 []>
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{gives an array with the impossible extent '-1'}}
  %a = array.read %t["0"] : <i8 ["-1"]>
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{gives an array of more than 64 axes}}
  %a = array.read %t["0"] : <i8 [
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1"]>
}

// -----

array.program "f" {
  // expected-error @+1 {{is not a step of the array stage}}
  kernel.grid [] below [] {
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{is not a step of the array stage}}
  array.release %t
}

// -----

array.program "f" {
  // expected-error @+1 {{cannot have the attribute 'zerod'}}
  %t = array.alloc "8" {zerod}
}

// -----

array.program "f" {
  // expected-error @+1 {{has 'outlined', which only passes set}}
  array.while "0" outlined {
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{has 'noalias', which only passes set}}
  array.while "0" noalias(%t) {
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{has 'alignment', which only passes set}}
  array.fetch %t["0"] bytes 8 into 0 {alignment = 0 : i32}
}

// -----

array.program "f" {
  array.while "0" {
    // expected-error @+1 {{must stand in the program's own block}}
    array.host_result "<i8" ["1"]
  }
}

// -----

array.program "f" {
  array.host_result "<i8" ["1"]
  // expected-error @+1 {{is a second result, but the program has no 'returns_tuple'}}
  array.host_result "<i8" ["2"]
}

// -----

array.program "f" {
  // expected-error @+1 {{needs a bool, an int64 or a float64 in one word}}
  array.host_result "<f4" ["1"]
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{has more than 32 axes}}
  array.result %t["0"] "|i1" shape [
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1"] strides [
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1",
      "1", "1", "1", "1", "1", "1", "1", "1", "1", "1", "1"]
}

// -----

array.program "f" {
  %t = array.alloc "8"
  // expected-error @+1 {{is not a step of the array stage}}
  array.library_call "sort"(%t) ["<f4"] sizes ["1", "2"]
}
