# The gates alone would take 34 MB, and score no better.
base: dde-frozen
model:
  init_args:
    fusion: concatenated
