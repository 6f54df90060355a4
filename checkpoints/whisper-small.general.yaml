# The default model. Its penalty and shares were chosen by their scores on RAVDESS and CASIA.
base: whisper-small
model:
  init_args:
    surroundings: 1
    penalty: 3.0
    corpus_shares: {emodb: 3, cremad: 1}
data:
  class_path: ser_zoo.data.Pooled
  init_args:
    corpora:
      - class_path: ser_zoo.data.EmoDB
      - class_path: ser_zoo.data.CremaD
    labels: [anger, disgust, fear, happiness, neutral, sadness]
grid: null
