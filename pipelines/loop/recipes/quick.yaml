# About a quarter of an hour on two CPU cores.
selector: {frames: 600, steps: 450}
translator: {steps: 700}
loop: {target: 500}
train: {steps: 800}
