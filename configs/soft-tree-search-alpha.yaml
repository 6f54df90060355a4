# The paper's shares of the SFE loss, for `ser-zoo search`.
base: soft-tree
grid:
  model.alpha: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
