# The paper's learning rates, for `ser-zoo search`.
base: soft-tree
grid:
  model.learning_rate: [1.0e-4, 3.0e-4, 5.0e-4, 8.0e-4, 1.0e-3]
