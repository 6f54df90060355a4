# A compact CNN on log-Mel spectrograms, with frequency warping, SpecAugment, mixup and focal loss.
model:
  class_path: ser_zoo.models.Cnn
  init_args:
    spec_augment: true
    mixup: true
    focal_loss: true
data:
  class_path: ser_zoo.data.CremaD
trainer:
  max_epochs: 30
