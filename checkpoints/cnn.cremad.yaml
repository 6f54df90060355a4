base: cnn
