base: acoustic-deep-mlp
model:
  init_args:
    framing: {seconds: 8.0, trim: true, level: true}
    front_end:
      class_path: ser_zoo.frontends.AcousticFeatures
      init_args:
        pitch: f0
    balance_classes: true
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    speakers: null
