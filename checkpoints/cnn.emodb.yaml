base: cnn
data:
  class_path: ser_zoo.data.EmoDB
