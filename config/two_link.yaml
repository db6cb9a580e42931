# A planar two-link arm in the vertical xy plane.
name: two_link
gravity: [0, -9.81, 0]
tip: tool
joints:
  shoulder:
    child: upper_arm
    origin: {xyz: [0.3, 0, 0]}
    axis: [0, 0, 1]
    limits: {lower: -180 deg, upper: 180 deg, velocity: 2, effort: 80}
  elbow:
    child: forearm
    origin: {xyz: [1, 0, 0]}
    axis: [0, 0, 1]
    limits: {lower: -180 deg, upper: 180 deg, velocity: 2, effort: 40}
  flange: {type: fixed, child: tool, origin: {xyz: [0.8, 0, 0]}}
links:
  upper_arm: {mass: 1, com: [0.5, 0, 0], inertia: [0.01, 0.1, 0.1]}
  forearm: {mass: 1, com: [0.4, 0, 0], inertia: [0.01, 0.1, 0.1]}
