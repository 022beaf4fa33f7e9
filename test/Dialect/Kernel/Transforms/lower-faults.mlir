// RUN: arrjit-opt %s --kernel-lower-faults \
// RUN:   | FileCheck %s --implicit-check-not=array.check_faults --implicit-check-not='kernel.fault '

#point = #kernel.schedule<>

// Each fault has a flag and a value in the table, which is checked once, at the end.
// CHECK-LABEL: "table"
// CHECK-NEXT: %[[TABLE:.*]] = array.alloc "32" zeroed
// CHECK: %[[N:.*]] = kernel.value
// CHECK: kernel.store %c1_i64, %[[TABLE]]["0"]
// CHECK-NEXT: kernel.store %[[N]], %[[TABLE]]["8"]
// CHECK: kernel.store %c1_i64, %[[TABLE]]["16"]
// CHECK: array.check_faults %[[TABLE]]
array.program "table" {
  kernel.grid [] below [] attributes {schedule = #point} {
    %n = kernel.value "n0_0" : i64
    kernel.fault "index" "first {value}" [], %n
  }
  kernel.grid [] below [] attributes {schedule = #point} {
    %n = kernel.value "n0_0" : i64
    kernel.fault "value" "second {value}" [], %n
  }
}

// The host must not act on what a faulty kernel made.
// CHECK-LABEL: "fetch"
// CHECK: array.check_faults
// CHECK-NEXT: array.fetch {{.*}} into 0
// CHECK-NEXT: array.fetch {{.*}} into 1
array.program "fetch" {
  %t = array.alloc "8"
  kernel.grid [] below [] attributes {schedule = #point} {
    %n = kernel.value "n0_0" : i64
    kernel.fault "index" "{value}" [], %n
  }
  array.fetch %t["0"] bytes 8 into 0
  array.fetch %t["0"] bytes 8 into 1
}

// A loop does not wait in each iteration,
// CHECK-LABEL: "loop"
// CHECK: array.assign ["v0"] = ["v0 + 1"]
// CHECK-NEXT: }
// CHECK-NEXT: array.check_faults
array.program "loop" {
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 9)" {
    kernel.grid [] below [] attributes {schedule = #point} {
      %n = kernel.value "v0" : i64
      kernel.fault "index" "{value} is past {}" ["n0_0"], %n
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// unless the next one would change the message.
// CHECK-LABEL: "changing_message"
// CHECK: array.check_faults
// CHECK-NEXT: array.assign ["v0"] = ["v0 + 1"]
// CHECK: array.check_faults
array.program "changing_message" {
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 9)" {
    kernel.grid [] below [] attributes {schedule = #point} {
      %n = kernel.value "n0_0" : i64
      kernel.fault "index" "{value} is past {}" ["v0"], %n
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// A kernel of an outlined loop has its own table, and checks that follow it.
// CHECK-LABEL: "outlined"
// CHECK: array.while
// CHECK-NEXT: %[[TABLE:.*]] = array.alloc "16" zeroed
// CHECK: array.fetch %[[TABLE]]["0"] bytes 8 into 1
// CHECK-NEXT: array.fetch %[[TABLE]]["8"] bytes 8 into 2
// CHECK-NEXT: array.check "eq(0, v1)" else "index" "{} has {} past {}" ["v0", "v2", "n0_0"]
array.program "outlined" {
  array.assign ["v0"] = ["0"]
  array.while "lt(v0, 9)" outlined {
    kernel.grid [] below [] attributes {schedule = #point} {
      %n = kernel.value "n0_0" : i64
      kernel.fault "index" "{} has {value} past {}" ["v0", "n0_0"], %n
    }
    array.assign ["v0"] = ["v0 + 1"]
  }
}

// CHECK-LABEL: "no_fault"
// CHECK-NEXT: kernel.grid
array.program "no_fault" {
  kernel.grid [] below [] attributes {schedule = #point} {
  ^bb0:
  }
}
