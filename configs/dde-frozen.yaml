# DDE's gates and head on the cached outputs of frozen VGG16 trunks, for a CPU.
# Ablations: --model.branches vmd, --model.branches hpss, --model.fusion concatenated
model:
  class_path: ser_zoo.models.Dde
  init_args:
    frozen: true
    learning_rate: 3.0e-4
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    protocol: loso
    batch_size: 64
trainer:
  max_epochs: 8
