# Wide domain randomization: any colour, light and pose, with the props as classes.
camera: {field_of_view: [35, 95], distance: [45, 150], tilt: [0, 55], roll: [-180, 180]}
light: {brightness: [0.3, 1.8], falloff: [0, 2], focus: [0, 6], warmth: [-0.8, 0.8], offset: [0, 30], ambient: [0, 0.4]}
tissue: {variety: 32, relief: [0.1, 1.4], fat: [0, 1], blood: [0, 1], wetness: [0, 1], tint: 1}
tools:
  arms: [{}, {chance: 0.7}, {chance: 0.4}, {chance: 0.15}]
  depth: [0.35, 0.97]
  slope: [-10, 65]
  bend: [0, 1]
  blood: [0, 0.8]
  variation: 1
needle: {chance: 0.6, radius: [4, 14], thickness: [0.5, 1.3]}
thread: {thickness: [0.25, 0.8]}
props:
  suction: {chance: 0.2, labelled: true}
  needle-holder: {chance: 0.15, labelled: true}
  catheter: {chance: 0.15, labelled: true}
  probe: {chance: 0.1, labelled: true}
  clip: {chance: 0.25, labelled: true}
  clamp: {chance: 0.15, labelled: true}
  gauze: {chance: 0.2, labelled: true}
