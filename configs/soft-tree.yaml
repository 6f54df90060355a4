# An LSTM step and a soft decision tree on openSMILE's 6,373 features. It needs the opensmile extra.
# The paper's ablations: --model.lstm false, and that with --model.alpha 0
# Without openSMILE: --model.front_end MfccStatistics
model:
  class_path: ser_zoo.models.SoftTreeLstm
  init_args:
    framing: {seconds: 10.0, trim: false, level: false}
    learning_rate: 1.0e-3
    weight_decay: 0.0
data:
  class_path: ser_zoo.data.EmoDB
  init_args:
    batch_size: 128
    val_share: 0.05
trainer:
  max_epochs: 40
