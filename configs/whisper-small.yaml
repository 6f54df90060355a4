# Ridge on layers 3 to 8 of a frozen whisper-small. Each fold chooses the penalty on its validation speakers.
# The trained head: --model.head mlp --grid null
model:
  class_path: ser_zoo.models.Encoder
  init_args:
    learning_rate: 1.0e-3
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    batch_size: 128
trainer:
  max_epochs: 12
grid:
  model.penalty: [0.3, 1.0, 3.0]
