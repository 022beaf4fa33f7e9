// RUN: arrjit-opt %s --convert-device-to-llvm | FileCheck %s

array.program "f" {
  builtin.module @host {
    // CHECK: llvm.func internal @point() attributes {always_inline}
    func.func private @point() attributes {device.inline} {
      return
    }
    // CHECK: llvm.func internal @loop(%arg0: !llvm.ptr {llvm.noalias}) attributes {passthrough = ["arrjit-outlined-loop"]}
    // CHECK-NEXT: llvm.call @point()
    func.func private @loop(%p: !device.ptr<generic> {device.noalias}) attributes {device.outlined_loop} {
      call @point() : () -> ()
      return
    }
    // CHECK: llvm.func @entry({{.*}}["arrjit-kernel", "0"]
    func.func @entry(%parameters: !device.ptr<generic>, %begin: i64, %end: i64) attributes {device.kernel} {
      return
    }
  }
}
