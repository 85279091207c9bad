"""ONNX Runtime's Python interface, so that code written for it runs after a change of import, or with none."""
