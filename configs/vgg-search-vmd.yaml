# The paper's whole range of K and alpha. Each pair passes every clip through VGG16 once.
base: vgg-optivmd
grid:
  model.image.modes: [2, 3, 4, 5, 6, 7, 8]
  model.image.alpha: [1000, 2000, 3000, 4000, 6000, 8000, 10000]
grid_patience: 14
grid_trial:
  model.probe: true
