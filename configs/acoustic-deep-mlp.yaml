# Hidden layers of 256, 128 and 64 units on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: deep-mlp
