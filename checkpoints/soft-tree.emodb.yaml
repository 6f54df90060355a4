# A narrow LSTM. The paper's 512 units would take 40 MB.
base: soft-tree
model:
  init_args:
    hidden: 64
