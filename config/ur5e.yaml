# Universal Robots UR5e, in standard DH frames.
# Source: config/ur5e in github.com/UniversalRobots/Universal_Robots_ROS2_Description at 2221ec0,
# turned into the DH frames. Its inertias are those of cylinders, and it gives no rotor inertia or
# friction. The root, `base`, is the frame of the robot's controller: half a turn from `base_link`.
name: ur5e
joints:
  shoulder_pan_joint:
    parent: base
    child: shoulder
    dh: {d: 0.1625, alpha: 90 deg}
    limits: &large {lower: -360 deg, upper: 360 deg, velocity: 180 deg/s, effort: 150}
  shoulder_lift_joint: {child: upper_arm, dh: {a: -0.425}, limits: *large}
  elbow_joint:
    child: forearm
    dh: {a: -0.3922}
    limits: {lower: -180 deg, upper: 180 deg, velocity: 180 deg/s, effort: 150}
  wrist_1_joint:
    child: wrist_1
    dh: {d: 0.1333, alpha: 90 deg}
    limits: &small {lower: -360 deg, upper: 360 deg, velocity: 180 deg/s, effort: 28}
  wrist_2_joint: {child: wrist_2, dh: {d: 0.0997, alpha: -90 deg}, limits: *small}
  wrist_3_joint: {child: tool0, dh: {d: 0.0996}, limits: *small}
links:
  shoulder: {mass: 3.761, com: [0, -0.02561, 0.00193], inertia: [0.0102675, 0.00666, 0.0102675]}
  upper_arm: {mass: 8.058, com: [0.2125, 0, 0.11336], inertia: [0.0151074, 0.1338858, 0.1338858]}
  forearm: {mass: 2.846, com: [0.15, 0, 0.0265], inertia: [0.004095, 0.0312094, 0.0312094]}
  wrist_1: {mass: 1.37, com: [0, -0.0018, 0.01634], inertia: [0.0025599, 0.0021942, 0.0025599]}
  wrist_2: {mass: 1.3, com: [0, 0.0018, 0.01634], inertia: [0.0025599, 0.0021942, 0.0025599]}
  tool0: {mass: 0.365, com: [0, 0, -0.001159], inertia: [9.8904e-5, 9.8904e-5, 1.32117e-4]}
