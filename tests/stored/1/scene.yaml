version: 1
extends: suturing-bench
camera: {distance: [60, 70]}
tissue: {variety: 1}
