# Two 1D convolutions, an LSTM and attention on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: cnn-lstm
