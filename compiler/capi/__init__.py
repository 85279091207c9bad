"""The path under which programs import ONNX Runtime's exception classes."""
