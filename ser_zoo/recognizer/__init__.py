"""Prediction, the model file and the pretrained models. None of it imports Lightning."""
