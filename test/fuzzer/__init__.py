"""A differential fuzzer: random programs, run by arrjit and by NumPy. See docs/testing.md."""
