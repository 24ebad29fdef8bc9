# Four times the frames and steps of quick.
footage: {frames: 960}
selector: {frames: 2400, steps: 1800}
translator: {steps: 2000}
loop: {target: 1800}
train: {steps: 3200}
held_out: 200
