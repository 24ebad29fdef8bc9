# About 35 minutes on two CPU cores: twice the frames of quick, and a model that trains longer on more pixels.
side: 440
footage: {frames: 960}
selector: {frames: 1300, steps: 500}
translator: {steps: 500}
loop: {target: 800}
train: {steps: 1600, side: 364}
