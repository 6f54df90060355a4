# Ridge on layers 11 to 26 of a frozen whisper-large-v3-turbo: 1.6 GB of weights, and seven times the work.
base: whisper-small
model:
  init_args:
    encoder:
      repository: openai/whisper-large-v3-turbo
      first_layer: 11
      last_layer: 26
data:
  class_path: ser_zoo.data.Ravdess
