# About a quarter of an hour on two CPU cores.
selector: {frames: 600, steps: 450}
loop: {target: 500}
train: {steps: 900}
