#sample = #array.sample<leaves = ["n0_0" = "ROWS", "n1_1" = "COLUMNS", "n0_1" = "DEPTH"]>

array.program "product" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %y = array.argument 1 span "4*n0_1*n1_1"
  %out = array.alloc "4*n0_0*n1_1"
  kernel.grid ["i0", "i1"] below ["n0_0", "n1_1"] {
    %sum = kernel.loop ["i2"] below ["n0_1"] from [0.0 : f32] -> f32 {
      %a = kernel.load %x["4*n0_1*i0 + 4*i2"] : f32
      %b = kernel.load %y["4*n1_1*i2 + 4*i1"] : f32
      %term = arith.mulf %a, %b : f32
      kernel.yield %term : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q fastmath<contract> : f32
      kernel.yield %r : f32
    }
    kernel.store %sum, %out["4*n1_1*i0 + 4*i1"] : f32
  }
}
