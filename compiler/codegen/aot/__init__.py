"""Object files and shared libraries, with their C headers. It may import `codegen.llvm`."""
