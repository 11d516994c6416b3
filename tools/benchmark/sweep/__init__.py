"""Times each operator alone, beside NumPy, ONNX Runtime and Arm's model."""
