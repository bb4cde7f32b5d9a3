"""Eight-lane vector code, printed as LLVM IR: whole kernels, and the primitives that `loops` call."""
