"""The processor to tune for, as data. `processors` loads neither xDSL nor LLVM, so the runtime may import it."""
