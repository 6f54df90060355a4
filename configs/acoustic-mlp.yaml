# One hidden layer of 128 units on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: mlp
