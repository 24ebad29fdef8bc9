version: 1
extends: quick
scene: scene.yaml
labels: types
gate: {rule: paper, thresholds: {Needle: 0.3}}
