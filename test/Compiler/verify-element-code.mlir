// RUN: arrjit-opt %s --split-input-file --verify-diagnostics --verify-array-stage

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{cannot stand in element code}}
    %y = arith.maximumf %x, %x : f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{cannot stand in element code: use kernel.math}}
    %y = math.exp %x : f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map ["1"] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{cannot stand in element code}}
    kernel.loop ["i0"] below ["0"] {
      kernel.yield
    }
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{has the type index, which element code lacks}}
    %y = arith.constant 1 : index
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    %no = arith.constant false
    // expected-error @+1 {{needs a condition that passes on its own arguments}}
    %y = scf.while (%a = %x) : (f32) -> f32 {
      scf.condition(%no) %x : f32
    } do {
    ^bb0(%a: f32):
      scf.yield %a : f32
    }
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    %wide = arith.extf %x : f32 to f64
    // expected-error @+1 {{can only round to nearest}}
    %y = arith.truncf %wide upward : f64 to f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    kernel.update %x, %t["0"] : f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      // expected-error @+1 {{cannot stand in a combiner}}
      %y = kernel.load %t["4"] : f32
      kernel.yield %y : f32
    }
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    kernel.update %x, %t["0"] : f32 combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      // expected-error @+1 {{uses a value from outside its combiner}}
      %y = arith.addf %p, %x : f32
      kernel.yield %y : f32
    }
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  %a = array.read %t["i0"] : <i8 ["8"]>
  // expected-error @+1 {{needs numbers as its identities}}
  %s = array.reduce %a over [0] from ["zero" : i8]
      : (!array.of<i8 ["8"]>) -> !array.of<i8 []> {
  ^bb0(%p: i8, %q: i8, %inOrder: i1):
    kernel.yield %p : i8
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{names the unknown function 'banana'}}
    %y = kernel.math "banana"(%x) : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{needs the type (f32, f32) -> (f32) for 'atan2'}}
    %y = kernel.math "atan2"(%x) : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{names 'a.b', which is no C identifier}}
    %y = kernel.call "a.b"(%x) as "float; float" : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{needs a cost from 0 to 1048576}}
    %y = kernel.call "f"(%x) as "float; float" {cost = -1} : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{can be ordered only with 'once'}}
    %y = kernel.call "f"(%x) as "float; float" {ordered} : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{the prototype cannot have 'out float' as its result}}
    %y = kernel.call "f"(%x) as "out float; float" : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{the prototype cannot have 'fp128' as its parameter}}
    %y = kernel.call "f"(%x) as "float; fp128" : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{the prototype lacks a result}}
    %y = kernel.call "f"(%x) as "long" : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{needs the type (f64) -> (f64, i32) for its prototype}}
    %y = kernel.call "f"(%x) as "double; double; out i32" : (f32) -> f32
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "8"
  array.map [] () : () -> () {
    %x = kernel.load %t["0"] : f32
    // expected-error @+1 {{names an operand in an offset or a size}}
    kernel.call "f"(%t) as "void; array" at ["x0"] sizes ["4"] writes [true]
        : (!kernel.buffer) -> ()
    kernel.yield
  }
}

// -----

array.program "f" {
  array.map [] () : () -> () {
    %one = arith.constant 1 : i64
    // expected-error @+1 {{must count a signed i64 from 0 in steps of 1}}
    scf.for %t = %one to %one step %one : i64 {
    }
    kernel.yield
  }
}

// -----

array.program "f" {
  array.map ["4"] () : () -> () {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    // expected-error @+1 {{needs 'trips' in terms of the arguments alone}}
    scf.for %t = %zero to %one step %one : i64 {
    } {trips = #kernel<expr "i0">}
    kernel.yield
  }
}

// -----

array.program "f" {
  %t = array.alloc "32"
  %a = array.read %t["8*i0"] : <i64 ["4"]>
  // expected-error @+1 {{needs seeds that are views, broadcast along the reduced axes}}
  %r = array.reduce ordered %a, %a over [0] from [0]
      : (!array.of<i64 ["4"]>, !array.of<i64 ["4"]>) -> !array.of<i64 []> {
  ^bb0(%p: i64, %q: i64, %inOrder: i1):
    kernel.yield %q : i64
  }
}
