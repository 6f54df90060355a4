base: whisper-small
model:
  init_args:
    encoder:
      neurons: true
    penalty: 1.5
data:
  class_path: ser_zoo.data.CremaD
grid: null
