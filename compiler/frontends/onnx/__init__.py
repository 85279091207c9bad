"""ONNX files as modules of the `onnx` dialect, and back. It imports only dialects."""
