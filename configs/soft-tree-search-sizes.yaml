# The paper's grid of depths and sizes, for `ser-zoo search`.
base: soft-tree
grid:
  model.depth: [4, 5, 6]
  model.hidden: [512, 1024, 2048, 4096]
  model.embedding: [128, 256, 512, 1024]
