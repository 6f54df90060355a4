base: hybrid
data:
  class_path: ser_zoo.data.EmoDB
