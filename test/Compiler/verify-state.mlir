// RUN: arrjit-opt %s --split-input-file --verify-diagnostics --verify-array-stage

// expected-error @+1 {{has two parameters named 'x'}}
array.program "f" attributes {parameters = ["x", "x"],
    signature = #array.signature<arguments = [<>, <>]>} {
}

// -----

// expected-error @+1 {{needs a name in 'parameters' for each argument}}
array.program "f" attributes {parameters = ["x"],
    signature = #array.signature<arguments = [<>, <>]>} {
}

// -----

// expected-error @+1 {{gives argument 0 the impossible rank 33}}
array.program "f" attributes {parameters = ["x"],
    signature = #array.signature<arguments = [<rank = 33>]>} {
}

// -----

// expected-error @+1 {{gives the weak argument 0 none of Python's types}}
array.program "f" attributes {parameters = ["x"],
    signature = #array.signature<arguments = [<kind = weak, dtype = "<f4">]>} {
}

// -----

// expected-error @+1 {{has argument 0 as an out, but not as an array}}
array.program "f" attributes {parameters = [],
    signature = #array.signature<arguments = [<kind = scalar>], outs = 1>} {
}

// -----

// expected-error @+1 {{has 1 outs for 0 results}}
array.program "f" attributes {parameters = [],
    signature = #array.signature<arguments = [<>], outs = 1>} {
}

// -----

// expected-error @+1 {{whose driver, cuda, does not take the format object}}
array.program "f" attributes {target = #array.target<driver = cuda>} {
}

// -----

// expected-error @+1 {{whose vector_bytes must be a power of two from 16 to 64}}
array.program "f" attributes {target = #array.target<vector_bytes = 48>} {
}

// -----

// expected-error @+1 {{whose processors must be from 1 to 65536}}
array.program "f" attributes {target = #array.target<driver = cuda, format = ptx, processors = 0>} {
}

// -----

// expected-error @+1 {{whose format has no shuffles}}
array.program "f" attributes {target = #array.target<driver = opencl, format = spirv, shuffles>} {
}

// -----

// expected-error @+1 {{needs buffer_offsets in a target for OpenCL}}
array.program "f" attributes {target = #array.target<driver = opencl, format = spirv>} {
}

// -----

// expected-error @+1 {{'banana' is not an x86_64 CPU}}
array.program "f" attributes {target = #array.target<triple = "x86_64-linux-gnu", arch = "banana">} {
}

// -----

// expected-error @+1 {{has the guard 'lt(0, v0)', which may use only the arguments}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<guards = ["lt(0, v0)"]>} {
}

// -----

// expected-error @+1 {{has a guard that no call passes}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<guards = ["0"]>} {
}

// -----

// expected-error @+1 {{cannot have a name for 's0_0'}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<names = ["s0_0" = "4"]>} {
}

// -----

// expected-error @+1 {{has a name for 'n0_0' that leads back to it}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<names = ["n0_0" = "n0_0 + 1"]>} {
}

// -----

// expected-error @+1 {{cannot have an estimate for 'n0_0'}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<estimates = ["n0_0" = "4"]>} {
}

// -----

// expected-error @+1 {{has the estimate 'v1', which may use only the arguments and earlier variables}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<estimates = ["v1" = "v1"]>} {
}

// -----

// expected-error @+1 {{has the bound 'v2', which may use only}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<ranges = [<variable = "v1", greatest = "v2">]>} {
}

// -----

// expected-error @+1 {{cannot have a sample for 'v0'}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    sample = #array.sample<leaves = ["v0" = "1"]>} {
}

// -----

// expected-error @+1 {{has the impossible sample '-1' for 'n0_0'}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    sample = #array.sample<leaves = ["n0_0" = "-1"]>} {
}

// -----

// expected-error @+1 {{has a sample that fails the guard 'lt(1, n0_0)'}}
array.program "f" attributes {parameters = ["x", "k"], signature = #array.signature<arguments = [
    <dtype = "<f4", rank = 1>, <kind = weak, dtype = "<i8">]>,
    environment = #array.environment<guards = ["lt(1, n0_0)"]>,
    sample = #array.sample<leaves = ["n0_0" = "1"]>} {
}
