"""The `loops` stage as LLVM IR, op by op, and LLVM itself. A file of emitters covers one dialect, or part of one."""
