#sample = #array.sample<leaves = ["n0_0" = "ROWS", "n0_1" = "COLUMNS"]>

array.program "stencil" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i0", "i1"] below ["n0_0 - 2", "n0_1"] {
    %above = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    %middle = kernel.load %x["4*n0_1*(i0 + 1) + 4*i1"] : f32
    %below = kernel.load %x["4*n0_1*(i0 + 2) + 4*i1"] : f32
    %ends = arith.addf %above, %below : f32
    %all = arith.addf %ends, %middle : f32
    kernel.store %all, %out["4*n0_1*i0 + 4*i1"] : f32
  }
}
