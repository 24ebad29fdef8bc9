# The method and scale of Leoncini, Marzola et al. It needs a large GPU, the generative and yolo extras, and the two
# files of weights in the current folder. The paper gives neither its thresholds nor its length of training.
scene: suturing-bench
size: 1920x1080
footage: {frames: 1000}
selector: {model: yolo11m, weights: yolo11m-seg.pt, frames: 1000, side: 480, epochs: 100, batch: 16, learning_rate: 0.001}
enhancers: [translator]
translator:
  translator: turbo
  upscaler: real-esrgan
  esrgan: {weights: RealESRGAN_x2plus.pth, steps: 5000}
gate: {rule: paper}
loop: {target: 538, min_frames: 4000, max_frames: 4000, steer: false}
train: {model: yolo11m, weights: yolo11m-seg.pt, from_selector: false, side: 480, epochs: 100, batch: 16, learning_rate: 0.001}
