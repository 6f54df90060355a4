# Gradient boosting, 100 stages of depth 4, on the acoustic study's features.
base: acoustic-logistic
model:
  init_args:
    classifier: boosting
