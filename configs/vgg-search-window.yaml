# The sweep over sample rate and window size, with and without VMD.
base: vgg-optivmd
grid:
  model.framing.sample_rate: [88200, 44100, 22050]
  model.image.frame: [2048, 1024, 512]
  model.image.vmd: [true, false]
grid_trial:
  model.probe: true
