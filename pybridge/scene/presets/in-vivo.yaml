# Inside the body: close, cluttered and dark. Keys that are left out have the defaults in docs/scenes.md.
tools:
  arms:
    - {chance: 0.88, entry: [130, 235]}
    - {chance: 0.88, entry: [-55, 50]}
    - {chance: 0.3, entry: [-60, 240]}
props:
  suction: {chance: 0.12}
  needle-holder: {chance: 0.04}
  catheter: {chance: 0.05}
  probe: {chance: 0.15}
  clip: {chance: 0.15}
  clamp: {chance: 0.05}
  gauze: {chance: 0.15}
