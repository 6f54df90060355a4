# The paper's pairs from IEMOCAP, on four labels, where its excitement is the other corpora's happiness.
# Then: ser-zoo evaluate RUN --data EmoDB, or --data Casia
base: soft-tree
model:
  init_args:
    depth: 5
data:
  class_path: ser_zoo.data.Iemocap
  init_args:
    protocol: no-test
    batch_size: 128
    labels: [anger, excitement, neutral, sadness]
    merge: {happiness: unused, excitement: happiness}
