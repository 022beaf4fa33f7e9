// RUN: arrjit-opt %s --split-input-file --verify-diagnostics

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{needs a real result, or two parts of one type}}
  %r:2 = array.contract %v, %v along [[0]]
      : (!array.of<f32 ["3"]>, !array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>, !array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{needs a list of axes for each factor}}
  %r = array.contract %v, %v along [[0]]
      : (!array.of<f32 ["3"]>, !array.of<f32 ["3"]>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %h = array.read %x["0"] : <f16 ["3"]>
  // expected-error @+1 {{cannot sum in 'f16'}}
  %r = array.contract %h along [[0]]
      : (!array.of<f16 ["3"]>) -> (!array.of<f16 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  %i = array.read %x["0"] : <i32 ["3"]>
  // expected-error @+1 {{cannot take factor 1 as 'f32'}}
  %r = array.contract %v, %i along [[0], [0]]
      : (!array.of<f32 ["3"]>, !array.of<i32 ["3"]>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{needs an axis for each of factor 0's}}
  %r = array.contract %m along [[0]]
      : (!array.of<f32 ["3", "3"]>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{has an axis that no factor runs along}}
  %r = array.contract %m along [[0, 2]]
      : (!array.of<f32 ["3", "3"]>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{has an axis that no factor runs along}}
  %r = array.contract %v along [[-1]]
      : (!array.of<f32 ["3"]>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %w = array.read %x["0"] : <f32 ["3", "4"]>
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{has two extents for axis 1}}
  %r = array.contract %w, %v along [[0, 1], [1]]
      : (!array.of<f32 ["3", "4"]>, !array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %w = array.read %x["0"] : <f32 ["3", "4"]>
  // expected-error @+1 {{needs a result with the product's first extents}}
  %r = array.contract %w along [[1, 0]]
      : (!array.of<f32 ["3", "4"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %s = array.read %x["0"] : <f32 []>
  // expected-error @+1 {{needs an axis}}
  %r = array.sort %s
      : (!array.of<f32 []>) -> (!array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{cannot take floats as unsigned}}
  %r = array.sort unsigned %v
      : (!array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{carries an array of another shape}}
  %r:2 = array.sort %v carrying (%m)
      : (!array.of<f32 ["3"]>, !array.of<f32 ["3", "3"]>) -> (!array.of<f32 ["3"]>, !array.of<f32 ["3", "3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  %i = array.read %x["0"] : <i32 ["3"]>
  // expected-error @+1 {{needs ranks of i64}}
  %r = array.sort %v ranks (%i)
      : (!array.of<f32 ["3"]>, !array.of<i32 ["3"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  %i = array.read %x["0"] : <i32 ["3"]>
  // expected-error @+1 {{needs results of the types}}
  %r = array.sort %v carrying (%i)
      : (!array.of<f32 ["3"]>, !array.of<i32 ["3"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{needs a real array, or two parts of one type}}
  %r:2 = array.fft %v, %m
      : (!array.of<f32 ["3"]>, !array.of<f32 ["3", "3"]>) -> (!array.of<f32 ["3"]>, !array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %h = array.read %x["0"] : <f16 ["3"]>
  // expected-error @+1 {{needs elements of f32 or f64}}
  %r:2 = array.fft %h, %h
      : (!array.of<f16 ["3"]>, !array.of<f16 ["3"]>) -> (!array.of<f16 ["3"]>, !array.of<f16 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{needs a complex spectrum}}
  %r:2 = array.fft inverse %v
      : (!array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>, !array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %s = array.read %x["0"] : <f32 []>
  // expected-error @+1 {{needs an axis}}
  %r:2 = array.fft %s, %s
      : (!array.of<f32 []>, !array.of<f32 []>) -> (!array.of<f32 []>, !array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{needs a spectrum of the type '!array.of<f32 ["2"]>'}}
  %r:2 = array.fft %v
      : (!array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>, !array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %w = array.read %x["0"] : <f32 ["3", "4"]>
  // expected-error @+1 {{needs square matrices}}
  %r = array.solve %w for %w
      : (!array.of<f32 ["3", "4"]>, !array.of<f32 ["3", "4"]>) -> (!array.of<f32 ["3", "4"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  %w = array.read %x["0"] : <f32 ["3", "4"]>
  // expected-error @+1 {{needs both operands real, or both complex}}
  %r = array.solve %m, %m for %w
      : (!array.of<f32 ["3", "3"]>, !array.of<f32 ["3", "3"]>, !array.of<f32 ["3", "4"]>) -> (!array.of<f32 ["3", "4"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %d = array.read %x["0"] : <f64 ["3", "3"]>
  %w = array.read %x["0"] : <f32 ["3", "4"]>
  // expected-error @+1 {{needs a right side with the matrix's type and rows}}
  %r = array.solve %d for %w
      : (!array.of<f64 ["3", "3"]>, !array.of<f32 ["3", "4"]>) -> (!array.of<f32 ["3", "4"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{needs an i64 for the sign of each matrix}}
  %r:2 = array.lu %m
      : (!array.of<f32 ["3", "3"]>) -> (!array.of<f32 ["3", "3"]>, !array.of<f32 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %m = array.read %x["0"] : <f32 ["3", "3"]>
  // expected-error @+1 {{needs results of the types}}
  %r:2 = array.lu %m
      : (!array.of<f32 ["3", "3"]>) -> (!array.of<f64 ["3", "3"]>, !array.of<i64 []>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  %v = array.read %x["0"] : <f32 ["3"]>
  // expected-error @+1 {{needs square matrices}}
  %r = array.cholesky %v
      : (!array.of<f32 ["3"]>) -> (!array.of<f32 ["3"]>)
}

// -----

array.program "f" {
  %x = array.alloc "96"
  // expected-error @+1 {{names the unknown routine "shuffle"}}
  array.library_call "shuffle"(%x) ["<f4"] sizes []
}

// -----

array.program "f" {
  %x = array.alloc "96"
  // expected-error @+1 {{needs distinct allocations}}
  array.library_call "sort"(%x, %x) ["<f4", "<i8"] sizes ["1", "3"]
}

// -----

array.program "f" {
  %x = array.alloc "96"
  // expected-error @+1 {{has a size that the host cannot compute}}
  array.library_call "sort"(%x) ["<f4"] sizes ["1", "i0"]
}

// -----

array.program "f" {
  %x = array.alloc "96"
  // expected-error @+1 {{has a bad dtype}}
  array.library_call "sort"(%x) ["banana"] sizes ["1", "3"]
}

// -----

array.program "f" {
  %x = array.alloc "96"
  // expected-error @+1 {{has other operands than its routine takes}}
  array.library_call "sort"(%x) ["<c8"] sizes ["1", "3"]
}

// -----

!wide = !array.of<f32 ["2", "3"]>
array.program "f" {
  %x = array.alloc "96"
  %a = array.read %x["12*i0 + 4*i1"] : !wide
  // expected-error @+1 {{has no routine "eigh" for such matrices}}
  %w = array.factorize "eigh" %a : (!wide) -> !wide
}

// -----

!wide = !array.of<f32 ["2", "3"]>
array.program "f" {
  %x = array.alloc "96"
  %a = array.read %x["12*i0 + 4*i1"] : !wide
  // expected-error @+1 {{needs the first factor, or results of the types}}
  %r:2 = array.factorize "qr" %a : (!wide) -> (!wide, !wide)
}

// -----

!line = !array.of<f32 ["3"]>
array.program "f" {
  %x = array.alloc "96"
  %a = array.read %x["4*i0"] : !line
  // expected-error @+1 {{needs matrices}}
  %s = array.factorize "svd" %a : (!line) -> !line
}
