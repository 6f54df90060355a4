# Two 1D convolutions on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: cnn
