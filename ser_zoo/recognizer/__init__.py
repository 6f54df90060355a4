"""The torch backend: features to scores, the model file and ONNX. None of it imports Lightning."""
