# Which feature maps to use, at K = 6 and alpha = 2000.
base: vgg-optivmd
grid:
  model.image.maps:
    - [mel, mfcc, chroma]
    - [mel, mfcc, contrast]
    - [mel, mfcc, tonnetz]
    - [mel, mfcc]
    - [mel, chroma]
    - [mfcc, chroma]
    - [mel]
    - [mfcc]
    - [chroma]
    - [contrast]
    - [tonnetz]
grid_trial:
  model.probe: true
