# The paper's sizes for CASIA, which suit a GPU.
base: soft-tree
model:
  init_args:
    hidden: 4096
    embedding: 512
data:
  class_path: ser_zoo.data.Casia
  init_args:
    batch_size: 128
    val_share: 0.05
