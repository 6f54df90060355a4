# A narrow head, at the paper's K and alpha. The paper's head would take 78 MB.
base: vgg-optivmd
model:
  init_args:
    layers: [256, 128, 64, 64]
    learning_rate: 1.0e-3
grid: null
