# Chooses DDE's K and alpha in each fold, comparing frozen trunks on the VMD branch alone.
# The winner is trained in full, which needs a GPU; on a CPU, add --model.frozen true.
base: dde
grid:
  model.vmd.modes: [3, 4, 5, 6, 7, 8]
  model.vmd.alpha: [1000, 2000, 4000, 10000]
grid_patience: 8
grid_trial:
  model.frozen: true
  model.branches: vmd
  model.augment: false
