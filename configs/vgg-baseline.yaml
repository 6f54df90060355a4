# vgg-optivmd without VMD.
base: vgg-optivmd
model:
  init_args:
    image:
      vmd: false
grid: null
