# About a quarter of an hour on two CPU cores.
selector: {frames: 600, steps: 450}
translator: {steps: 500}
loop: {target: 450}
train: {steps: 600}
