"""Measures tosa-oracle beside Arm's reference model and ONNX Runtime."""
