#sample = #array.sample<leaves = ["n0_0" = "ROWS", "n0_1" = "COLUMNS"]>

array.program "row_scan" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0"] below ["n0_0"] {
    kernel.loop ["i1"] below ["n0_1"] {
      %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : i32
      %s = kernel.scan %a from [0 : i32] : i32 -> i32 combine {
      ^bb0(%p: i32, %q: i32, %inOrder: i1):
        %r = arith.addi %p, %q : i32
        kernel.yield %r : i32
      }
      kernel.store %s, %out["4*n0_1*i0 + 4*i1"] : i32
      kernel.yield
    }
  }
}
