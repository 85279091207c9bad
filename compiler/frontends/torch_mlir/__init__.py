"""torch-mlir's text, whose dialect is also called `torch`, as unspool's `onnx` or `torch` stage."""
