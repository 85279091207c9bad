"""An ONNX compiler: readable at every stage, with fast native code at the end."""
