# Inside the body: close, cluttered and dark. docs/scenes.md has every value.
light: {brightness: [0.35, 1.15], focus: [0.5, 6], warmth: [-0.2, 0.35]}
tissue: {blood: [0.1, 1]}
needle: {chance: 0.55, thickness: [0.6, 1.2]}
thread: {thickness: [0.3, 0.65]}
tools:
  depth: [0.42, 0.97]
  slope: [0, 62]
  blood: [0, 1]
  arms:
    - {chance: 0.88, entry: [130, 235]}
    - {chance: 0.88, entry: [-55, 50]}
    - {chance: 0.3, entry: [-60, 240]}
props:
  suction: {chance: 0.15}
  needle-holder: {chance: 0.04}
  catheter: {chance: 0.05}
  probe: {chance: 0.15}
  clip: {chance: 0.15}
  clamp: {chance: 0.05}
  gauze: {chance: 0.15}
