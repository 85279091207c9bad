"""Loads and calls compiled code. Nothing here imports xDSL or ONNX, so that a cached model starts quickly."""
