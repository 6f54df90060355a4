# A linear support vector classifier on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: svc
