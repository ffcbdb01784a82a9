"""Load and run ONNX networks."""
