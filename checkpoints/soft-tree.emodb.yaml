# A narrow LSTM. The paper's 512 units would take 40 MB.
base: soft-tree
model:
  init_args:
    framing: {seconds: 10.0, trim: true, level: true}
    hidden: 64
