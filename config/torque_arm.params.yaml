# For an arm that applies the torque it is sent and nothing else, such as OpenArm or one in Gazebo.
# The names are a single OpenArm's. Tested in simulation only.
# Goes with torque_arm.controllers.yaml. The model comes from robot_description.
/**:
  ros__parameters:
    joints:  # in the controller's order
      - openarm_joint1
      - openarm_joint2
      - openarm_joint3
      - openarm_joint4
      - openarm_joint5
      - openarm_joint6
      - openarm_joint7
    tip: openarm_link7
    rate: 500  # the controller manager's
    trigger: joint_states
    command:
      mode: gravity
      driver_adds_gravity: false
      fallback: gravity
      kd: [0.5, 0.5, 0.1, 0.1, 0.02, 0.02, 0.02]  # light damping
