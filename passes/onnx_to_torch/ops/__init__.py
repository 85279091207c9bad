"""The lowerings of ONNX's standard ops. A file holds one family, in all its opset forms, and every file is loaded."""
