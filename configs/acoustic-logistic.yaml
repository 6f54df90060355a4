# Logistic regression on 41 acoustic features of whole clips by the study's six actors. It needs the praat extra.
# All 24 actors: --data Ravdess. Two-second windows: --model.framing.cut consecutive --model.framing.seconds 2
model:
  class_path: ser_zoo.models.Acoustic
  init_args:
    classifier: logistic
    framing: {seconds: 30.0, trim: false, level: false}
    front_end:
      class_path: ser_zoo.frontends.AcousticFeatures
    learning_rate: 1.0e-3
    weight_decay: 0.0
    cosine_schedule: false
    balance_classes: false
    patience: 7
    best_by: loss
data:
  class_path: ser_zoo.data.Ravdess
  init_args:
    speakers: ["01", "03", "05", "07", "09", "11"]
    protocol: loso
trainer:
  max_epochs: 50
