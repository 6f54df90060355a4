# Ridge on both encoders, with the silence around each clip kept. The best recipe for RAVDESS.
base: whisper-large
model:
  init_args:
    framing: {seconds: 8.0, trim: false}
    encoder:
      repository: openai/whisper-large-v3-turbo
      first_layer: 11
      last_layer: 18
    second_encoder:
      class_path: ser_zoo.frontends.SpeechEncoder
    penalty: 1.0
grid: null
