# A frozen VGG16 on the strongest variational mode of a Mel + MFCC + chroma image.
# Each fold chooses K and alpha on its validation speakers, with a linear probe on VGG16's output.
model:
  class_path: ser_zoo.models.VggOptiVmd
  init_args:
    learning_rate: 1.0e-4
    weight_decay: 0.0
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    batch_size: 64
trainer:
  max_epochs: 15
grid:
  - {model.image.modes: [6], model.image.alpha: [2000]}
  - {model.image.modes: [4], model.image.alpha: [4000]}
  - {model.image.modes: [2], model.image.alpha: [1000]}
  - {model.image.modes: [8], model.image.alpha: [10000]}
grid_patience: 2
grid_trial:
  model.probe: true
