"""From the `loops` stage to LLVM IR and machine code. The emitter knows ops, and nothing of what a kernel computes."""
