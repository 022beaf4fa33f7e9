#sample = #array.sample<leaves = ["n0_0" = "ROWS", "n0_1" = "COLUMNS"]>

array.program "transpose" attributes {sample = #sample} {
  %x = array.argument 0 span "4*n0_0*n0_1"
  %out = array.alloc "4*n0_0*n0_1"
  kernel.grid ["i1", "i0"] below ["n0_1", "n0_0"] {
    %a = kernel.load %x["4*n0_1*i0 + 4*i1"] : f32
    kernel.store %a, %out["4*n0_0*i1 + 4*i0"] : f32
  }
}
