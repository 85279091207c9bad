"""Rewrites whose result ONNX can express, so that export and compilation both gain from them."""
