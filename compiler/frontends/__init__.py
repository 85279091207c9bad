"""Files in and out: ONNX models and MLIR text. It may import passes and dialects."""
