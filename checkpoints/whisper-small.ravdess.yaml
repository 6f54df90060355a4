base: whisper-small
data:
  class_path: ser_zoo.data.Ravdess
