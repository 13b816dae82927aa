"""File formats: the model file, the words file, their migrations, and the ONNX export."""
