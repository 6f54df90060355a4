# The paper's pairs into IEMOCAP: from EMO-DB, or with --data Casia --data.labels anger,happiness,neutral,sadness
# Then: ser-zoo evaluate RUN --data Iemocap --data.merge '{happiness: unused, excitement: happiness}'
base: soft-tree
model:
  init_args:
    depth: 5
data:
  init_args:
    protocol: no-test
    labels: [anger, happiness, neutral, sadness]
