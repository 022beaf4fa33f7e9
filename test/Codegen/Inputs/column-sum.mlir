#sample = #array.sample<leaves = ["n0_0" = "ROWS", "n0_1" = "COLUMNS"]>

array.program "column_sum" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_1"
  kernel.grid ["i1"] below ["n0_1"] {
    %sum = kernel.loop ["i0"] below ["n0_0"] from [0.0 : f32] -> f32 {
      %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
      kernel.yield %a : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    kernel.store %sum, %out["4*i1"] : f32
  }
}
