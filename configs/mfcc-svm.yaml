# Statistics of MFCCs, and a one-vs-rest SVM.
model:
  class_path: ser_zoo.models.MfccSvm
data:
  class_path: ser_zoo.data.CremaD
