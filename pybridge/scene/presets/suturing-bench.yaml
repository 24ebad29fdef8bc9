# A cut specimen on a drape, with Cadiere forceps on the left and a needle driver on the right.
camera: {field_of_view: [45, 65], distance: [80, 130], tilt: [10, 40], roll: [-10, 10], wander: 12}
light: {brightness: [0.7, 1.3], falloff: [0.5, 1.5], focus: [0, 2], offset: [5, 25], ambient: [0.1, 0.3]}
tissue: {setting: bench, variety: 12, relief: [0.15, 0.4], fat: [0, 0.35], blood: [0, 0.4], cut_chance: 1, cut_length: [26, 34]}
tools:
  arms:
    - {entry: [140, 215], types: [cadiere-forceps]}
    - {entry: [-35, 40], types: [needle-driver]}
  depth: [0.65, 0.95]
  spread: 0.55
  cropped: 0.05
  blood: [0, 0.15]
needle: {chance: 1}
thread: {chance: 1}
