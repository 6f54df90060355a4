# DDE as published: two trainable VGG16 trunks and gated fusion. This schedule needs a GPU;
# docs/models.md has a short one for a CPU.
# Ablations: --model.branches vmd, --model.branches hpss, --model.fusion concatenated
model:
  class_path: ser_zoo.models.Dde
  init_args:
    learning_rate: 1.0e-4
    weight_decay: 0.0
    cosine_schedule: false
    patience: 15
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    protocol: loso
trainer:
  max_epochs: 100
