arrjit_dialect(Kernel)
arrjit_dialect(Array)
