# A small CNN on generated voices: no download, no account, under a minute.
# The voices are synthetic, so the scores only show that everything is installed and working.
model:
  class_path: ser_zoo.models.Cnn
  init_args:
    framing:
      seconds: 1.5
    channels: [8, 16, 16]
    width: 32
    embedding: 32
    epoch_windows: 0
data:
  class_path: ser_zoo.data.Synthetic
  init_args:
    batch_size: 16
trainer:
  max_epochs: 15
