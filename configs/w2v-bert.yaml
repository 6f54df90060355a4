# Ridge on layers 5 to 12 of a frozen w2v-BERT 2.0: 2.3 GB of weights, of which half are loaded.
base: whisper-small
model:
  init_args:
    encoder:
      repository: facebook/w2v-bert-2.0
      first_layer: 5
      last_layer: 12
