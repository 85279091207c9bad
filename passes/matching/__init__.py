"""Recognises the formulas of composites, at the `onnx` stage and at the `torch` one. A matcher builds nothing."""
