"""MLIR text of any stage as a module, and back. It imports only dialects."""
