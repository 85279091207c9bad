"""Random graphs, run in some way and compared with ONNX Runtime. What fails is shrunk."""
