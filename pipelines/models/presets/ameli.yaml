# The settings of Ameli, arXiv 2604.09151.
model: deeplabv3+
side: 384
square: true
epochs: 10
batch: 4
learning_rate: 0.0001
constant_rate: true
encoder_rate: 1
augment: 0
skip_empty: true
