# VGG16-optiVMD on seven-class RAVDESS, with calm merged into neutral.
base: vgg-optivmd
data:
  class_path: ser_zoo.data.Ravdess
  init_args:
    merge: {calm: neutral}
