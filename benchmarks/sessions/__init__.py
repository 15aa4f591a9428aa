"""Scripts that are written for ONNX Runtime, and run with the module that their first argument names."""

ENGINES = {"lanewise": "lanewise.onnx", "ONNX Runtime": "onnxruntime"}
