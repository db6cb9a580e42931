# A SCARA with made-up values: two turning joints, a quill that slides down, and a wrist.
name: scara
joints:
  shoulder:
    child: inner_arm
    origin: {xyz: [0, 0, 0.4]}
    axis: [0, 0, 1]
    limits: {lower: -130 deg, upper: 130 deg, velocity: 6, effort: 120}
    friction: {viscous: 0.8, coulomb: 1.5}
    armature: 0.2
  elbow:
    child: outer_arm
    origin: {xyz: [0.35, 0, 0]}
    axis: [0, 0, 1]
    limits: {lower: -145 deg, upper: 145 deg, velocity: 8, effort: 60}
    friction: {viscous: 0.4, coulomb: 0.8}
    armature: 0.08
  lift:
    type: prismatic
    child: quill
    origin: {xyz: [0.25, 0, 0]}
    axis: [0, 0, -1]
    limits: {lower: 0, upper: 0.2, velocity: 1, effort: 150}
    friction: {viscous: 5, coulomb: 2}
  wrist:
    type: continuous
    child: tool
    origin: {xyz: [0, 0, -0.1]}
    axis: [0, 0, 1]
    limits: {velocity: 20, effort: 10}
    armature: 0.01
links:
  inner_arm: {mass: 5, com: [0.17, 0, 0], inertia: [0.008, 0.06, 0.062]}
  outer_arm: {mass: 4, com: [0.11, 0, 0.04], inertia: [0.012, 0.035, 0.03]}
  quill: {mass: 1, com: [0, 0, 0.05], inertia: [0.008, 0.008, 0.0001]}
  tool: {mass: 0.5, com: [0.02, 0, -0.03], inertia: [0.0004, 0.0005, 0.0003]}
