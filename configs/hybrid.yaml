# The CNN, then an SVM on its penultimate layer joined to MFCC statistics.
# To reuse the CNN of a run on the same splits: --model.cnn RUN
model:
  class_path: ser_zoo.models.Hybrid
data:
  class_path: ser_zoo.data.CremaD
trainer:
  max_epochs: 30
