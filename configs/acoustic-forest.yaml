# A random forest of 200 trees on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: forest
